// Moves the rows about the program's types into a Profile, as rows.h does the others.
#pragma once

#include "profile/profile.h"

bool rows_add_type(Profile *profile, const void *row);
bool rows_add_field(Profile *profile, const void *row);
bool rows_add_operand(Profile *profile, const void *row);
bool rows_add_allocation(Profile *profile, const void *row);
