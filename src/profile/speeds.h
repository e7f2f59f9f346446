// Measurements of how fast the hot code really ran, for the model to be held against.
#pragma once

#include "profile/ids.h"

#include <stdint.h>

// A register that grew at a steady rate between one sample and the next in a function, as a loop's
// counter or pointer does. A trace says how much it grows in each iteration, so the two together
// give the loop's speed without any hardware counter.
typedef struct {
    FunctionId function;
    uint8_t reg;   // as arch/insn.h numbers it
    double per_ns; // negative if it counts down
} Pace;

#define INSN_TIMING_MOST_CYCLES 1e5

// A hot instruction, timed by itself on the recording host.
typedef struct {
    SiteId site;
    double cycles; // between independent executions
} InsnTiming;
