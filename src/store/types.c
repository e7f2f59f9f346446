#include "store/types.h"

bool rows_add_type(Profile *profile, const void *row)
{
    Type type = *(const Type *)row;

    type.name = profile_intern(profile, type.name);
    return types_add(&profile->types, type) != NO_TYPE;
}

bool rows_add_field(Profile *profile, const void *row)
{
    Field field = *(const Field *)row;

    field.name = profile_intern(profile, field.name);
    return types_add_field(&profile->types, field);
}

bool rows_add_operand(Profile *profile, const void *row)
{
    profile_add_operand(profile, *(const SiteOperand *)row);
    return true;
}

bool rows_add_allocation(Profile *profile, const void *row)
{
    g_array_append_vals(profile->allocations, row, 1);
    return true;
}
