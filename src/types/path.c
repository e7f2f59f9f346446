#include "types/path.h"

// Unions of unions could take exponential time. Real lookups visit a few dozen types.
enum { MOST_VISITS = 512 };

typedef enum {
    FIT_NONE,
    FIT_INSIDE, // part of a member, or more than one member
    FIT_EXACT,
} Fit;

typedef struct {
    const TypeTable *table;
    unsigned visits;
} PathSearch;

static Fit descend(PathSearch *search, TypeId id, TypeProbe probe, TypePath *path);

// Before C99, a flexible array was declared with one element.
static bool is_flexible(const TypeTable *table, const Type *owner, uint32_t index)
{
    const Type *type = types_get(table, types_field(table, owner, index)->type);

    return type->kind == TYPE_ARRAY && owner->kind == TYPE_STRUCT &&
           index + 1 == owner->field_count && type->size <= types_get(table, type->element)->size;
}

uint64_t path_flexible_offset(const TypeTable *table, TypeId id)
{
    const Type *type = types_get(table, id);

    return type->field_count && is_flexible(table, type, type->field_count - 1)
               ? types_field(table, type, type->field_count - 1)->offset
               : UINT64_MAX;
}

// An access that is wider than the elements, with a stride that they happen to divide, is more
// likely pointer arithmetic in bytes than an index into this array.
static Fit enter_array(PathSearch *search, const Type *array, TypeProbe probe, TypePath *path)
{
    const Type *element = types_get(search->table, array->element);

    if (!element->size || (element->size == 1 && probe.size > 1 && probe.stride == 1))
        return FIT_NONE;
    probe.offset %= element->size;
    if (probe.stride % element->size == 0)
        probe.stride = 0;
    return descend(search, array->element, probe, path);
}

static Fit enter_field(PathSearch *search, const Field *field, TypeProbe probe, TypePath *path)
{
    path->steps[path->depth++] = (FieldStep){ field, probe.offset };
    probe.offset -= field->offset;
    if (!field->bits)
        return descend(search, field->type, probe, path);
    path->leaf = field->type;
    return probe.stride || probe.wants_pointer ? FIT_NONE : FIT_EXACT;
}

// Members of a union often begin alike, and then any of them gives the same answer.
static bool agree(const TypeTable *table, const TypePath *one, const TypePath *other,
                  TypeProbe probe)
{
    const char *name = one->steps[one->depth - 1].field->name;
    const Type *leaf = types_get(table, one->leaf);

    if (probe.wants_pointer)
        return leaf->name && g_strcmp0(leaf->name, types_get(table, other->leaf)->name) == 0;
    return name && g_strcmp0(name, other->steps[other->depth - 1].field->name) == 0;
}

// The variants of an enum may be laid out alike, but naming one says that the value is that one.
static bool has_variants(const TypeTable *table, const Type *type)
{
    return g_strcmp0(types_field(table, type, 0)->name, TYPE_DISCRIMINANT) == 0;
}

// An access belongs to the field that it starts in, but it may be for any bit field that it covers.
static bool is_touched(const Field *field, TypeProbe probe)
{
    uint64_t last = probe.offset + (field->bits && probe.size ? probe.size - 1 : 0);

    return last >= field->offset && probe.offset < field->offset + field->size;
}

// A struct's fields can overlap too: bit fields, and fields in the padding of a base class.
static Fit choose_field(PathSearch *search, const Type *type, TypeProbe probe, TypePath *path)
{
    TypePath chosen = *path;
    Fit best = FIT_NONE;
    bool tied = false;

    for (uint32_t i = 0; i < type->field_count; i++) {
        const Field *field = types_field(search->table, type, i);

        if (!is_touched(field, probe) &&
            !(probe.offset >= field->offset && is_flexible(search->table, type, i)))
            continue;
        TypePath tried = *path;
        Fit fit = enter_field(search, field, probe, &tried);
        if (fit > best) {
            best = fit;
            chosen = tried;
            tied = false;
        } else if (fit == best && fit != FIT_NONE) {
            tied |= !agree(search->table, &chosen, &tried, probe) ||
                    (!probe.wants_pointer && has_variants(search->table, type));
        }
    }
    if (tied)
        path->leaf_is_shared = true;
    else
        *path = chosen;
    return best;
}

static Fit fit_leaf(const Type *type, TypeProbe probe)
{
    bool exact = !probe.offset && probe.size == type->size;

    if (probe.stride || (type->size && probe.offset >= type->size) ||
        (probe.wants_pointer && !(exact && type->kind == TYPE_POINTER)))
        return FIT_NONE;
    return exact ? FIT_EXACT : FIT_INSIDE;
}

// A copy of a whole struct is not an access to its first field.
static bool covers_whole(const Type *type, TypeProbe probe)
{
    return type->kind == TYPE_STRUCT && type->field_count > 1 && !probe.wants_pointer &&
           !probe.offset && !probe.stride && probe.size >= type->size;
}

static Fit descend(PathSearch *search, TypeId id, TypeProbe probe, TypePath *path)
{
    const Type *type = types_get(search->table, id);

    path->leaf = id;
    path->in_leaf = probe;
    path->leaf_is_shared = false;
    if (++search->visits > MOST_VISITS || path->depth == PATH_MAX_STEPS)
        return FIT_NONE;
    if (type->kind == TYPE_ARRAY)
        return enter_array(search, type, probe, path);
    if (!type_has_fields(type) || covers_whole(type, probe))
        return fit_leaf(type, probe);
    return choose_field(search, type, probe, path);
}

bool path_find(const TypeTable *table, TypeId root, TypeProbe probe, TypePath *path)
{
    const Type *type = types_get(table, root);
    PathSearch search = { table, 0 };

    path->depth = 0;
    if (type->kind == TYPE_ARRAY && type->size && probe.offset >= type->size)
        return false;
    return descend(&search, root, probe, path) != FIT_NONE && search.visits <= MOST_VISITS;
}

bool path_holds(const TypeTable *table, TypeId outer, TypeProbe probe, TypeId inner)
{
    TypePath path;

    probe.wants_pointer = types_get(table, inner)->kind == TYPE_POINTER;
    probe.size = probe.wants_pointer ? (uint32_t)types_get(table, inner)->size : 1;
    if (!path_find(table, outer, probe, &path))
        return false;
    for (unsigned i = 0; i < path.depth; i++)
        if (path.steps[i].field->owner == inner && !path.steps[i].offset)
            return true;
    return path.leaf == inner;
}

bool path_is_library_type(const Type *type)
{
    static const char *const prefixes[] = { "std::",       "__", "core::", "alloc::",
                                            "hashbrown::", "&",  "(" };

    for (size_t i = 0; type->name && i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(type->name, prefixes[i]))
            return true;
    return false;
}

// The step whose owner gives its name to this step's: the nearest that is not anonymous.
static unsigned named_owner(const TypeTable *table, const TypePath *path, unsigned step)
{
    while (step && !types_get(table, path->steps[step].field->owner)->name)
        step--;
    return step;
}

// C reserves names with two underscores for its library. Rust numbers a tuple's fields so.
static bool is_library_step(const TypeTable *table, const TypePath *path, unsigned step)
{
    const char *name = path->steps[step].field->name;
    const Field *outer = path->steps[named_owner(table, path, step)].field;

    return (g_str_has_prefix(name, "__") && !g_ascii_isdigit(name[2])) ||
           path_is_library_type(types_get(table, outer->owner));
}

// Returns the path's depth if no step has a name.
static unsigned step_to_name(const TypeTable *table, const TypePath *path)
{
    unsigned innermost = path->depth;

    for (unsigned step = path->depth; step--;) {
        if (!path->steps[step].field->name)
            continue;
        if (!is_library_step(table, path, step))
            return step;
        if (innermost == path->depth)
            innermost = step;
    }
    return innermost;
}

// An instruction loads several bit fields at once, whichever it wants: "kind/state".
static FieldName name_bit_fields(const TypeTable *table, const TypePath *path)
{
    const Type *type = types_get(table, path->leaf);
    FieldName name = { path->leaf, .size = type->size };

    for (uint32_t i = 0; i < MIN(type->field_count, MOST_VISITS) && path->leaf_is_shared; i++) {
        const Field *field = types_field(table, type, i);
        g_autofree char *before = NULL;

        if (!field->bits || !field->name || !is_touched(field, path->in_leaf))
            continue;
        before = name.field;
        name.field = before ? g_strjoin("/", before, field->name, NULL) : g_strdup(field->name);
        name.offset = before ? name.offset : field->offset;
        name.size = MAX(field->offset + field->size, name.offset) - name.offset;
    }
    return name;
}

FieldName path_name(const TypeTable *table, const TypePath *path)
{
    unsigned last = step_to_name(table, path);

    if (!path->depth)
        return name_bit_fields(table, path);
    if (last == path->depth) {
        TypeId owner = path->steps[0].field->owner;

        return (FieldName){ owner, .size = types_get(table, owner)->size };
    }
    unsigned first = named_owner(table, path, last);
    FieldName name = { path->steps[first].field->owner, .size = path->steps[last].field->size };
    GString *text = g_string_new("");
    for (unsigned step = first; step <= last; step++) {
        const Field *field = path->steps[step].field;

        name.offset += field->offset;
        if (field->name)
            g_string_append_printf(text, "%s%s", text->len ? "." : "", field->name);
    }
    name.field = g_string_free(text, false);
    return name;
}

const char *path_type_name(const TypeTable *table, TypeId id)
{
    return types_get(table, id)->name ?: "(anonymous)";
}
