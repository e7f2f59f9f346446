// Moves a counted run's rows out of a Profile and into one, as rows.h does the others.
#pragma once

#include "profile/profile.h"

GArray *rows_of_counting(const Profile *profile);

bool rows_add_repeat(Profile *profile, const void *row);
bool rows_add_counting(Profile *profile, const void *row);
bool rows_add_count(Profile *profile, const void *row);
bool rows_add_observation(Profile *profile, const void *row);
