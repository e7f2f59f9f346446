// Counted runs, from the launch to the source lines of their hot code.
#pragma once

#include "base/progress.h"
#include "count/count.h"

typedef struct {
    char *const *argv;
    const char *path; // of the recording, or NULL for none
    bool once;        // do not measure the observed events in a second run
    char *const *source_maps;
    Progress *progress;
    const char *report_path; // that the caller will write afterwards, or NULL
} CountOptions;

// Fills a Profile that has only its observations. If the program ran, `counting.done` is set, even
// where this fails.
bool counted_record(const CountOptions *options, Profile *profile, GError **error);

// As count_program(), and adds the whole of each function that ran much, for `annotate`.
bool counted_run(Launch *launch, Profile *profile, Capture *capture, GError **error);
