#include "prove/timing/linear_check.h"

#include "base/clock.h"
#include "prove/timing/linear_trace.h"

#include <math.h>

#define FIRST_EXECUTIONS 16 // a guess, which the first trace's length corrects

static bool record(InstalledPatch *installed, uint64_t executions)
{
    PatchRun run = { PASS_RECORD, executions, .limit_ns = TRIAL_LIMIT_NS };

    return installed_run(installed, &run, 1) && run.complete;
}

static bool time_pass(const Trial *trial, InstalledPatch *installed, Pass pass, uint64_t executions,
                      LinearTiming *timing)
{
    return !linear_trace_time(trial, installed, pass, executions, timing) && timing->timed;
}

// Adds a linear check if its linear traces are about the right length. Returns that length, or 0 if
// it failed.
static unsigned add_check(const Trial *trial, InstalledPatch *installed, uint64_t executions,
                          LinearChecks *checks)
{
    uint64_t start_ns = clock_now_ns(), start_ticks = replay_ticks();
    LinearTiming baseline, variant;

    if (!time_pass(trial, installed, PASS_BASELINE, executions, &baseline) ||
        !time_pass(trial, installed, PASS_VARIANT, executions, &variant))
        return 0;
    double ns_per_tick =
        (double)(clock_now_ns() - start_ns) / (double)(replay_ticks() - start_ticks);
    unsigned steps = MAX(baseline.steps, variant.steps);

    checks->plain[checks->count] = ns_per_tick * baseline.plain / (double)executions;
    checks->baseline[checks->count] = ns_per_tick * baseline.patched / (double)executions;
    checks->variant[checks->count] = ns_per_tick * variant.patched / (double)executions;
    checks->count += steps > LINEAR_STEPS / 2 && steps < 1.25 * LINEAR_STEPS;
    return steps;
}

// The linear traces differ a little in length, since a time-stamp counter may advance in coarse
// steps.
LinearChecks linear_check(const Trial *trial, InstalledPatch *installed)
{
    uint64_t executions = FIRST_EXECUTIONS;
    LinearChecks checks = { 0 };

    replay_reset(installed->loaded->replay);
    for (int i = 0; i < MOST_CHECKS && record(installed, executions); i++) {
        unsigned steps = add_check(trial, installed, executions, &checks);

        if (!steps)
            break;
        executions = (uint64_t)ceil((double)executions * LINEAR_STEPS / steps *
                                    (1 - 0.25 * i / MOST_CHECKS));
    }
    return checks;
}
