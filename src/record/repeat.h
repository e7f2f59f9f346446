// Decides whether `--repeat` runs the program again, and keeps the figures of each run.
#pragma once

#include "record/counting/rerun.h"
#include "record/record.h"

// Call it after each run, once the Profile's `run` has the times of all so far. `wait_status` is
// that run's. Returns whether there is to be another; if too few were made, a warning says why.
bool repeat_after_run(const RecordOptions *options, const Rerun *rerun, int wait_status,
                      Profile *profile);
