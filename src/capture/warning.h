#pragma once

#include "profile/profile.h"

// Adds one warning that names the objects without code, the most sampled first, grouped by the
// reason. For a `live` run there is no advice to give.
void warn_of_missing_code(Profile *profile, bool live);
