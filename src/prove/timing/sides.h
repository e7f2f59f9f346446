// Times whole replays in two sandboxes by turns, for changes that are no patch of one instruction.
// The patch, of VARIANT_SAME, only makes both sides stop at the same point.
#pragma once

#include "prove/timing/trial.h"

#define SIDES_LEAST_EXECUTIONS 8 // the replays end at one of them, so they can be no coarser

// Its second copy is the one to run.
InstalledPatch *sides_install(LoadedSnapshot *loaded, Patch *patch);
ExperimentProblem sides_count_executions(InstalledPatch *original, uint64_t *executions);
// `changed` is the same snapshot, loaded again and then changed. It must compute the same.
ExperimentProblem sides_compare(const Trial *trial, InstalledPatch *original,
                                LoadedSnapshot *changed, uint64_t executions, Reading *reading);
