// Reads what `perf record` wrote into a Profile, in memory that does not grow with the samples.
//
// The input is untrusted. If it is cut short or damaged after its header, the Profile holds what
// came before that, with a warning. docs/perf-data.md gives the limits. Errors do not name it.
#pragma once

#include "import/common/options.h"
#include "profile/profile.h"

// Enough of the start to tell the forms apart, and the whole header of a stream.
#define PERFDATA_HEAD_BYTES 16

typedef enum {
    PERFDATA_NONE,
    PERFDATA_FILE,   // also one that perfdata_read_file() refuses with a reason
    PERFDATA_STREAM, // as from `perf record -o -`
} PerfdataForm;

PerfdataForm perfdata_form_of(const void *head, size_t size);

// `fd` must allow seeking. `directory` is the one whose "data" file it is, or NULL.
Profile *perfdata_read_file(int fd, const char *directory, const LoadOptions *options,
                            GError **error);
// `fd` stands just after the head.
Profile *perfdata_read_stream(int fd, const LoadOptions *options, GError **error);
