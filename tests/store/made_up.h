// A small Profile with a row in every table that a recording stores.
#pragma once

#include "profile/profile.h"

Profile *made_up_profile(void);
// Loads the recording at `path`.
Profile *made_up_load(const char *path, GError **error);
