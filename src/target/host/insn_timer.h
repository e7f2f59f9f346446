// Times the instructions around a Profile's hottest samples on this host, since no table knows
// every CPU: a masked store takes one cycle on one core and twenty on another.
#pragma once

#include "profile/profile.h"

// Adds to the Profile's timings. It takes a few milliseconds, and runs the instructions in a child
// process. Those that cannot be timed are left out.
void insn_timer_run(Profile *profile);
