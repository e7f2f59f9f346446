// Times a variant as straight paths of a window's start, whose few records stay in the first-level
// cache. A long replay reads its stream from the second, which can hold a fast variant up.
#pragma once

#include "prove/trial.h"

// The rig has a copy for each Pass, in order, and its stream is overwritten. Paths that cannot be
// timed, or that do not end in the right state, are left out.
Sprints sprint_time(const Trial *trial, Rig *rig);
