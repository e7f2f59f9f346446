// Runs a program under the counting translator, with all its threads and child processes.
//
// The program runs in its own process, under ptrace. docs/counting.md says what it can notice.
#pragma once

#include "capture/capture.h"
#include "target/launch.h"

// Releases the launch and returns when the program has ended. Fills in the Profile's `counts`,
// `counting` and the sites behind them; its `run` is the caller's.
//
// A program that cannot be counted to its end runs on uncounted. The result is then false, but
// `counting.done` is set and the counts so far are kept.
bool count_program(Launch *launch, Profile *profile, Capture *capture, GError **error);
