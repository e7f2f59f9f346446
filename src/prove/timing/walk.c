#include "prove/timing/walk.h"

#include <math.h>

// A predictor was measured to learn up to so many outcomes of one branch in five replays.
#define MOST_EXECUTIONS 8000
#define LEAST_EXECUTIONS 2
// A stretch so many times longer than wanted has left the loop, and is skipped.
#define MOST_EXCESS 3

Walk walk_start(const Trial *trial, double stretch_ns)
{
    static const Pass passes[INSTALLED_MAX_COPIES] = { PASS_BASELINE, PASS_BASELINE, PASS_BASELINE,
                                                       PASS_BASELINE, PASS_BASELINE };

    return (Walk){ trial, installed_new(trial->loaded, trial->patch, passes, INSTALLED_MAX_COPIES),
                   stretch_ns, .length = LEAST_EXECUTIONS };
}

void walk_clear(Walk *walk)
{
    installed_free(walk->installed);
}

// The first run's time is mostly page faults, so the second one is kept.
static ExperimentProblem probe(Walk *walk)
{
    PatchRun runs[2];

    runs[0] = runs[1] = (PatchRun){ 0, walk->length, .limit_ns = WALK_LIMIT_NS };
    if (!installed_run(walk->installed, runs, G_N_ELEMENTS(runs)))
        return walk->installed->problem;
    walk->probe = runs[1];
    if (walk->probe.complete)
        return PROBLEM_NONE;
    return walk->probe.outcome.elapsed_ns >= WALK_LIMIT_NS
               ? PROBLEM_TOO_FEW
               : loaded_ending(walk->trial->loaded, &walk->probe.outcome);
}

ExperimentProblem walk_step(Walk *walk, Study *study, void *context)
{
    ExperimentProblem problem = probe(walk);
    double excess = (double)walk->probe.outcome.elapsed_ns / walk->stretch_ns;

    if (problem || (excess < MOST_EXCESS && (problem = study(context))))
        return problem;
    walk->stretches += excess < MOST_EXCESS;
    replay_advance(walk->trial->loaded->replay, &walk->probe.outcome.registers);
    walk->length = (uint64_t)ceil((double)walk->length / CLAMP(excess, 0.25, 2));
    walk->length = CLAMP(walk->length, LEAST_EXECUTIONS, MOST_EXECUTIONS);
    return PROBLEM_NONE;
}

ExperimentProblem walk_run(Walk *walk, PatchRun *runs, size_t count)
{
    const StubRegisters *expected = &walk->probe.outcome.registers;

    if (!installed_run(walk->installed, runs, count))
        return walk->installed->problem;
    for (const PatchRun *run = runs; run < runs + count; run++) {
        if (run->executions &&
            (!run->complete || !registers_equal(run->outcome.registers, *expected, true)))
            return PROBLEM_UNREPEATABLE;
    }
    return PROBLEM_NONE;
}

double walk_samples_in_scope(const Walk *walk, const PatchRun *run)
{
    double count = 0;

    for (uint32_t i = 0; i < run->outcome.sample_count; i++)
        count += scope_has(walk->trial->scope,
                           installed_sample(walk->installed, run, i) - walk->trial->bias);
    return count;
}

void walk_count_samples(Walk *walk, const PatchRun *run)
{
    walk->samples += run->outcome.sample_count;
    walk->samples_in_scope += walk_samples_in_scope(walk, run);
}

double walk_scope(const Walk *walk, double *error)
{
    double scope = walk->samples_in_scope / walk->samples;

    *error = sqrt(scope * (1 - scope) / walk->samples);
    return scope;
}
