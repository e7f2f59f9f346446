#include "prove/walk.h"

#include <math.h>

#define MOST_EXECUTIONS 8000
#define LEAST_EXECUTIONS 2

Walk walk_start(const Trial *trial, double stretch_ns)
{
    static const Pass passes[RIG_MAX_COPIES] = { PASS_BASELINE, PASS_BASELINE, PASS_BASELINE,
                                                 PASS_BASELINE, PASS_BASELINE };

    return (Walk){ trial, rig_new(trial->stage, trial->patch, passes, RIG_MAX_COPIES), stretch_ns,
                   .length = LEAST_EXECUTIONS };
}

void walk_clear(Walk *walk)
{
    rig_free(walk->rig);
}

// The first run's time is mostly page faults, so the second one is kept.
static const char *probe(Walk *walk)
{
    RigRun runs[2];

    runs[0] = runs[1] = (RigRun){ 0, walk->length, .limit_ns = WALK_LIMIT_NS };
    if (!rig_run(walk->rig, runs, G_N_ELEMENTS(runs)))
        return walk->rig->problem;
    walk->probe = runs[1];
    if (walk->probe.complete)
        return NULL;
    return walk->probe.outcome.elapsed_ns >= WALK_LIMIT_NS
               ? TRIAL_TOO_FEW
               : stage_ending(walk->trial->stage, &walk->probe.outcome);
}

const char *walk_step(Walk *walk, Study *study, void *context)
{
    const char *problem = probe(walk);
    double excess = (double)walk->probe.outcome.elapsed_ns / walk->stretch_ns;

    if (problem || (excess < 3 && (problem = study(context))))
        return problem;
    walk->stretches += excess < 3;
    replay_advance(walk->trial->stage->replay, &walk->probe.outcome.registers);
    walk->length = (uint64_t)ceil((double)walk->length / CLAMP(excess, 0.25, 2));
    walk->length = CLAMP(walk->length, LEAST_EXECUTIONS, MOST_EXECUTIONS);
    return NULL;
}

const char *walk_run(Walk *walk, RigRun *runs, size_t count)
{
    const StubRegisters *expected = &walk->probe.outcome.registers;

    if (!rig_run(walk->rig, runs, count))
        return walk->rig->problem;
    for (const RigRun *run = runs; run < runs + count; run++) {
        if (run->executions &&
            (!run->complete || memcmp(&run->outcome.registers, expected, sizeof *expected) != 0))
            return TRIAL_UNREPEATABLE;
    }
    return NULL;
}

double walk_samples_in_scope(const Walk *walk, const RigRun *run)
{
    double count = 0;

    for (uint32_t i = 0; i < run->outcome.sample_count; i++)
        count += scope_has(walk->trial->scope, rig_sample(walk->rig, run, i) - walk->trial->bias);
    return count;
}

void walk_count_samples(Walk *walk, const RigRun *run)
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
