// Lets a program run again on the same input, with its output seen once, or says why it cannot.
//
// Input files are wound back. A pipe or socket on standard input is passed on through a pipe of
// ours, and kept. A terminal or other device is left as it is. The output of later runs is
// discarded, unless it goes to such a device.
#pragma once

#include "target/launch.h"

typedef struct Rerun Rerun;

// Call it before the first launch. It may replace unskid's own standard input until it is freed.
// `argv` must outlive it.
Rerun *rerun_new(char *const *argv, GError **error);
void rerun_free(Rerun *rerun);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rerun, rerun_free)

// Call it after each run, and again just before its Launch is freed if that is much later.
void rerun_end_run(Rerun *rerun, const Launch *launch, int wait_status);
// A clause that says why the program must not run again, or NULL. Some reasons are known before
// the first run, and others only after one.
const char *rerun_obstacle(const Rerun *rerun);
// As launch_new(), if there is no obstacle and the last run's Launch is freed.
Launch *rerun_launch(Rerun *rerun, GError **error);
// For a notice: what a later run does about input and output.
const char *rerun_describe(void);
