// Finds the stalls that hold the critical path, but hide other work that is nearly as slow.
//
// A divide can be blamed for all of a loop's time, and yet making it cheap saves only a fifth if a
// chain of multiplies runs beside it. The model shows that when it is run without the stall.
#pragma once

#include "analysis/fit/scope.h"
#include "analysis/state/doubt.h"

// `run_share` is the scope's, and `corrections` are the fitted ones, which it leaves as they were.
void overlaps_note(Scope *scope, double run_share, Correction *corrections, FitDoubt *doubts);
