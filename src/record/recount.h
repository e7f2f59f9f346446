// The second run of `record --count`. It uses the first run's Capture, so an instruction has the
// same site in both wherever its file was mapped.
#pragma once

#include "capture/capture.h"
#include "record/counting/rerun.h"
#include "record/record.h"

// Counts the program, and warns if it plainly did other work than when it was sampled.
bool recount(const RecordOptions *options, Rerun *rerun, Profile *profile, Capture *capture,
             GError **error);
