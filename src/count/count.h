// Runs a program under the counting translator, with all its threads and child processes.
//
// The program runs in its own process, under ptrace. docs/internals/counting.md says how.
#pragma once

#include "capture/capture.h"
#include "target/launch.h"

// Until the result is restored, a program that this thread launches has no address randomisation,
// where the host allows that. Its processes can then share translations, and its counts repeat.
typedef int Personality;
Personality count_fix_addresses(void);
void count_restore_personality(Personality before);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Personality, count_restore_personality, -1)

// Releases the launch and returns when the program has ended. Fills in the Profile's `counts`,
// `counting` and the sites behind them; its `run` is the caller's.
//
// A program that cannot be counted to its end runs on uncounted. The result is then false, but
// `counting.done` is set and the counts so far are kept.
bool count_program(Launch *launch, Profile *profile, Capture *capture, GError **error);
