// Times a variant as linear traces of a snapshot's start, whose few records stay in the first-level
// cache. A long replay reads its stream from the second, which can hold a fast variant up.
#pragma once

#include "prove/timing/trial.h"

// The installed patch has a copy for each Pass, in order, and its stream is overwritten. Paths that
// cannot be timed, or that do not end in the right state, are left out.
LinearChecks linear_check(const Trial *trial, InstalledPatch *installed);
