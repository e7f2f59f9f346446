#include "analysis/data/operand.h"

// What is left of a stride inside the elements of the type, if it is an array.
static uint64_t stride_inside(const TypeTable *table, TypeId id, uint64_t stride)
{
    for (const Type *type = types_get(table, id); type->kind == TYPE_ARRAY;) {
        type = types_get(table, type->element);
        if (type->size && stride % type->size == 0)
            return 0;
    }
    return stride;
}

static void find_object(const TypeTable *table, const TypePath *path, DataName *name)
{
    uint64_t stride = stride_inside(table, name->root, name->probe.stride);

    name->object = NO_TYPE;
    for (unsigned i = 0; i < path->depth; i++) {
        if (!stride) {
            name->object = path->steps[i].field->owner;
            name->object_offset = path->steps[i].offset;
            return;
        }
        stride = stride_inside(table, path->steps[i].field->type, stride);
    }
    if (!stride && type_has_fields(types_get(table, path->leaf)))
        name->object = path->leaf;
}

bool operand_name(const TypeTable *table, DataNames *names, SiteId site, DataName known)
{
    TypePath path;

    if (!path_find(table, known.root, known.probe, &path))
        return false;

    FieldName found = path_name(table, &path);
    g_autofree char *field = found.field;
    known.owner = found.owner;
    known.type = path_type_name(table, found.owner);
    known.has_fields = type_has_fields(types_get(table, found.owner));
    known.field = field;
    known.offset = found.offset;
    known.size = found.size;
    find_object(table, &path, &known);
    data_names_set(names, site, known);
    return true;
}
