// Lets a replay read the clock. Time stands still at the moment of the snapshot, so that every run
// computes the same results.
#pragma once

#include "sandbox/replay/replay.h"

// Redirects the vDSO's clock_gettime(), gettimeofday() and time(). The CPU-time clocks remain
// system calls. It does nothing if the program's vDSO is not the one that unskid has.
void frozen_clock_install(Replay *replay);
