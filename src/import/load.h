// Opens whatever a user hands to a command that reads: a recording, a perf.data file, stream or
// directory, or a listing. They are told apart by content, never by name.
#pragma once

#include "import/common/options.h"
#include "profile/profile.h"

// A `path` of "-" is standard input. Errors start with the input's name.
Profile *load_profile(const char *path, const LoadOptions *options, GError **error);
