// Times the start of a stretch as a linear trace, with the patch's own instructions and without.
#pragma once

#include "prove/timing/trial.h"

// A linear trace must fit the cache of decoded instructions, or it would wait for its own code.
#define LINEAR_STEPS 1200.0

typedef struct {
    unsigned steps; // the instructions that ran, or as many as could be followed
    bool timed;     // false if they were too many, included a system call or wrote too much
    double plain, patched, pruned; // ticks of the time-stamp counter
    double spared;                 // as in StretchTiming
    double scope; // the part of the program's instructions that is in the trial's scope
} LinearTiming;

// Follows the installed patch's first copy for so many executions. Says if and why
// the linear traces cannot be trusted.
ExperimentProblem linear_trace_time(const Trial *trial, InstalledPatch *installed,
                                    uint64_t executions, LinearTiming *timing);
