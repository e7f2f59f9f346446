// Times stretches of code against their linear traces, which have no branch to mispredict.
#include "prove/timing/linear_trace.h"
#include "prove/timing/walk.h"

#include <math.h>

// Long enough that a cold start adds little to a cold copy's time.
#define STRETCH_NS 40000.0
#define TIMED_EVERY 4 // the other stretches are sampled, which costs far less
// As for training; a linear trace scatters less, so fewer do.
#define LEAST_TIMED 8
#define ENOUGH_TIMED 60
#define LEAST_SAMPLES 20
#define MOST_GROWTH 3         // of a trace over all before it, which may have been unusually short
#define MOST_UNTIMED 3        // beyond those that were timed; stepping one can take 40 ms
#define PATIENT_STRETCHES 200 // that it waits for those, even past its deadline

// Each cold copy runs nothing and then the stretch.
enum { COLD_RUNS = 2 * WALK_COLD_COPIES };

typedef struct {
    Walk walk;
    double traced_executions, traced_steps; // of all traces so far
    GArray *timings, *calm_timings;         // StretchTiming
    uint64_t executions;
    unsigned untimed; // traces that were too long, or wrote too much
} LinearTrial;

static double fastest(const PatchRun *runs, size_t first)
{
    uint64_t ticks = UINT64_MAX;

    for (size_t i = first; i < COLD_RUNS; i += 2)
        ticks = MIN(ticks, runs[i].outcome.elapsed_ticks);
    return (double)ticks;
}

static double executions_to_trace(const LinearTrial *linear)
{
    double growth = MIN(LINEAR_STEPS / MAX(linear->traced_steps, 1), MOST_GROWTH);

    return CLAMP(round(growth * linear->traced_executions), 1,
                 (double)linear->walk.probe.executions);
}

// The linear trace is of the stretch's start alone, and is compared with as many of the cold copy's
// executions. Where those come in bursts, the traces differ widely, and only their sum is typical.
static ExperimentProblem compare_with_trace(LinearTrial *linear, double cold_ticks)
{
    Walk *walk = &linear->walk;
    double part = executions_to_trace(linear);
    const Replay *replay = walk->trial->loaded->replay;
    bool cold_were_calm = replay->was_calm;
    LinearTiming timing = { 0 };

    replay_reset(walk->trial->loaded->replay);
    ExperimentProblem problem =
        linear_trace_time(walk->trial, walk->installed, (uint64_t)part, &timing);

    linear->untimed += !timing.timed;
    if (problem || linear->untimed > MOST_UNTIMED + linear->timings->len)
        return problem ?: PROBLEM_NO_LINEAR_TRACE;
    linear->traced_executions += part;
    linear->traced_steps += timing.steps;
    if (timing.timed && linear->traced_steps >= LINEAR_STEPS) {
        StretchTiming stretch = { cold_ticks * part / (double)walk->probe.executions,
                                  timing.patched,
                                  timing.plain,
                                  timing.plain * timing.scope,
                                  timing.pruned,
                                  timing.spared };

        g_array_append_val(linear->timings, stretch);
        if (cold_were_calm && replay->was_calm)
            g_array_append_val(linear->calm_timings, stretch);
        linear->executions += walk->probe.executions;
    }
    return walk_run(walk, &(PatchRun){ 0, walk->probe.executions, .limit_ns = WALK_LIMIT_NS }, 1);
}

static ExperimentProblem study(void *context)
{
    LinearTrial *linear = context;
    Walk *walk = &linear->walk;
    bool timed = walk->stretches % TIMED_EVERY == 0;
    PatchRun runs[COLD_RUNS];

    for (size_t i = 0; i < COLD_RUNS; i++)
        runs[i] =
            (PatchRun){ 1 + i / 2, i % 2 ? walk->probe.executions : 0, .limit_ns = WALK_LIMIT_NS,
                        .sample_ns = timed || i % 2 == 0 ? 0 : WALK_SAMPLE_NS };
    ExperimentProblem problem = walk_run(walk, runs, COLD_RUNS);

    if (problem || walk->stretches < WALK_WARM_UP_STRETCHES)
        return problem;
    for (size_t i = 0; i < COLD_RUNS; i++)
        walk_count_samples(walk, &runs[i]);
    return timed ? compare_with_trace(linear, fmax(fastest(runs, 1) - fastest(runs, 0), 1))
                 : PROBLEM_NONE;
}

static bool has_least(const LinearTrial *linear)
{
    return linear->timings->len >= LEAST_TIMED && linear->walk.samples_in_scope >= LEAST_SAMPLES;
}

static bool has_enough(const LinearTrial *linear, int taken)
{
    if (!has_least(linear))
        return taken >= PATIENT_STRETCHES;
    return clock_now_ns() >= linear->walk.trial->deadline_ns ||
           linear->calm_timings->len >= ENOUGH_TIMED;
}

ExperimentProblem trial_linear(const Trial *trial, Reading *reading)
{
    g_autoptr(GArray) timings = g_array_new(false, false, sizeof(StretchTiming));
    g_autoptr(GArray) calm = g_array_new(false, false, sizeof(StretchTiming));
    LinearTrial linear = { walk_start(trial, STRETCH_NS), .timings = timings,
                           .calm_timings = calm };
    ExperimentProblem problem = PROBLEM_NONE;

    for (int taken = 0; !problem && !has_enough(&linear, taken); taken++)
        problem = walk_step(&linear.walk, study, &linear);
    walk_clear(&linear.walk);
    if (!has_least(&linear) || problem == PROBLEM_DIVERGED)
        return problem ?: PROBLEM_TOO_FEW;
    double scope_error, scope = walk_scope(&linear.walk, &scope_error);

    const GArray *chosen = calm->len >= LEAST_TIMED ? calm : timings;

    *reading = trial->work.sites ? reading_of_pruning(chosen, scope, trial->work_part)
                                 : reading_of_stretches(chosen, scope);
    reading->scope_error = scope_error;
    reading->executions = linear.executions;
    return reading->scope > 0 ? PROBLEM_NONE : PROBLEM_TOO_FEW;
}
