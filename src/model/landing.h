// Where a sample would land. An interrupt lets the oldest instruction finish, with the jump fused
// to it, and reports the next one.
#pragma once

#include "model/pipeline.h"

// The steps that may be reported, each half as likely as the one before. They may lie past the end
// of the timeline.
typedef struct {
    uint32_t first, count;
} LandingSteps;

static inline double landing_chance(LandingSteps steps, uint32_t nth)
{
    return (double)(1U << (steps.count - 1 - nth)) / ((1U << steps.count) - 1);
}

// One of the steps, by those chances, given any random number.
static inline uint32_t landing_draw(LandingSteps steps, uint32_t random)
{
    uint32_t ticket = random % ((1U << steps.count) - 1) + 1;

    return steps.first + steps.count - 1 - (uint32_t)(31 - __builtin_clz(ticket));
}

// For an interrupt that comes while the step `oldest` is the oldest.
LandingSteps landing_steps(const Timeline *timeline, InsnTable *insns, uint32_t oldest);
