// Tells the user which code could not be read or decoded.
#pragma once

#include "profile/profile.h"

// Adds one warning that names the objects without code, the most sampled first, grouped by the
// reason. For a `live` run there is no advice to give.
void warn_of_missing_code(Profile *profile, bool live);
// Adds one warning if some sites hold instructions that are too new to decode.
void warn_of_unknown_instructions(Profile *profile);
