// Lets a program run twice on the same standard input, with its output seen once.
//
// A file is wound back. A pipe or socket is passed on through a pipe of ours, and kept. A terminal
// or other device is left as it is. The second run's output is discarded, unless it goes to one.
#pragma once

#include "target/launch.h"

#define RERUN_MAX_BYTES (1 << 30)

typedef struct Rerun Rerun;

// Call it before the first launch. It may replace unskid's own standard input until it is freed.
Rerun *rerun_new(GError **error);
void rerun_free(Rerun *rerun);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rerun, rerun_free)

// As launch_new(), once the first run has ended and its Launch is freed. Call it once.
Launch *rerun_launch(Rerun *rerun, char *const *argv, GError **error);
// For a notice: what the second run does about input and output.
const char *rerun_describe(void);
// Whether a first run that ended so was stopped by someone, who would not want another.
bool rerun_is_unwanted(int wait_status);
