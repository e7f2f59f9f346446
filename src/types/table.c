#include "types/table.h"

enum {
    MOST_SCALAR_ALIGNMENT = 16,
    MOST_ALIGNMENT_VISITS = 1024, // types that share members could take exponential time
};

TypeTable types_new(void)
{
    return (TypeTable){ g_array_new(false, true, sizeof(Type)),
                        g_array_new(false, true, sizeof(Field)) };
}

void types_clear(TypeTable *table)
{
    g_array_unref(table->types);
    g_array_unref(table->fields);
}

TypeId types_add(TypeTable *table, Type type)
{
    bool has_element = type.element < table->types->len;

    if (type.size > TYPE_MAX_BYTES || has_element != (type.kind == TYPE_ARRAY))
        return NO_TYPE;
    type.first_field = type.field_count = 0;
    return g_array_append_val(table->types, type)->len - 1;
}

bool types_add_field(TypeTable *table, Field field)
{
    if (field.owner >= table->types->len || field.type >= field.owner ||
        field.offset > TYPE_MAX_BYTES || field.size > TYPE_MAX_BYTES)
        return false;

    Type *owner = &g_array_index(table->types, Type, field.owner);
    if (!owner->field_count)
        owner->first_field = table->fields->len;
    if (!type_has_fields(owner) || owner->first_field + owner->field_count != table->fields->len)
        return false;
    owner->field_count++;
    g_array_append_val(table->fields, field);
    return true;
}

static uint64_t alignment_of(const TypeTable *table, TypeId id, unsigned *visits)
{
    const Type *type = types_get(table, id);
    uint64_t alignment = 1;

    if (++*visits > MOST_ALIGNMENT_VISITS)
        return sizeof(uint64_t);
    if (type->kind == TYPE_ARRAY)
        return alignment_of(table, type->element, visits);
    if (!type_has_fields(type))
        return CLAMP(type->size & -type->size, 1, MOST_SCALAR_ALIGNMENT);
    for (uint32_t i = 0; i < type->field_count && *visits <= MOST_ALIGNMENT_VISITS; i++) {
        uint64_t needed = alignment_of(table, types_field(table, type, i)->type, visits);

        alignment = MAX(alignment, needed);
    }
    return alignment;
}

uint64_t types_alignment(const TypeTable *table, TypeId id)
{
    unsigned visits = 0;

    return alignment_of(table, id, &visits);
}
