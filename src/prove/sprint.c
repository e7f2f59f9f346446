#include "prove/sprint.h"

#include "base/clock.h"
#include "prove/lap.h"

#include <math.h>
#include <x86intrin.h>

#define LIMIT_NS (20 * NS_PER_MS)
#define FIRST_EXECUTIONS 16

static bool record(Rig *rig, uint64_t executions)
{
    RigRun run = { PASS_RECORD, executions, .limit_ns = LIMIT_NS };

    return rig_run(rig, &run, 1) && run.complete;
}

static bool time_pass(const Trial *trial, Rig *rig, Pass pass, uint64_t executions, Lap *lap)
{
    return !lap_time(trial, rig, pass, executions, lap) && lap->timed;
}

// Adds a sprint if its paths are about the right length. Returns that length, or 0 if it failed.
static unsigned add_sprint(const Trial *trial, Rig *rig, uint64_t executions, Sprints *sprints)
{
    uint64_t start_ns = clock_now_ns(), start_ticks = __rdtsc();
    Lap baseline, variant;

    if (!time_pass(trial, rig, PASS_BASELINE, executions, &baseline) ||
        !time_pass(trial, rig, PASS_VARIANT, executions, &variant))
        return 0;
    double ns_per_tick = (double)(clock_now_ns() - start_ns) / (double)(__rdtsc() - start_ticks);
    unsigned steps = MAX(baseline.steps, variant.steps);

    sprints->plain[sprints->count] = ns_per_tick * baseline.plain / (double)executions;
    sprints->baseline[sprints->count] = ns_per_tick * baseline.patched / (double)executions;
    sprints->variant[sprints->count] = ns_per_tick * variant.patched / (double)executions;
    sprints->count += steps > LAP_STEPS / 2 && steps < 1.25 * LAP_STEPS;
    return steps;
}

// The paths differ a little in length, since a time-stamp counter may advance in coarse steps.
Sprints sprint_time(const Trial *trial, Rig *rig)
{
    uint64_t executions = FIRST_EXECUTIONS;
    Sprints sprints = { 0 };

    replay_reset(rig->stage->replay);
    for (int i = 0; i < MOST_SPRINTS && record(rig, executions); i++) {
        unsigned steps = add_sprint(trial, rig, executions, &sprints);

        if (!steps)
            break;
        executions =
            (uint64_t)ceil((double)executions * LAP_STEPS / steps * (1 - 0.25 * i / MOST_SPRINTS));
    }
    return sprints;
}
