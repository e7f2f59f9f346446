// Reads the output of `perf stat` into a Profile's observations: plain, -x or -j, in any locale.
//
// The text is untrusted. Rows for each CPU (-A) or interval (-I) are added up. A line that cannot
// be read becomes a warning that quotes it; it is an error only if no line can be.
#pragma once

#include "profile/profile.h"

#define PERFSTAT_MAX_BYTES (16 << 20)
#define PERFSTAT_MAX_EVENTS 1000

// `encoding` is NULL for UTF-8. Errors do not name the file.
bool perfstat_parse(const char *bytes, size_t size, const char *encoding, Profile *profile,
                    GError **error);
bool perfstat_load(const char *path, const char *encoding, Profile *profile, GError **error);
