#include "prove/lap.h"
#include "prove/walk.h"

#include <math.h>

// Long enough that a cold start adds little to a rival's time.
#define STRETCH_NS 40000.0
#define TIMED_EVERY 4 // the other stretches are sampled, which costs far less
#define LEAST_TIMED 8
#define ENOUGH_TIMED 60
#define LEAST_SAMPLES 20
#define PATIENT_STRETCHES 200 // that it waits for those, even past its deadline

// Each rival runs nothing and then the stretch.
enum { RIVAL_RUNS = 2 * WALK_RIVALS };

typedef struct {
    Walk walk;
    double path_executions;
    GArray *timings, *calm_timings; // PathTiming
    uint64_t executions;
} Straightening;

static double fastest(const RigRun *runs, size_t first)
{
    uint64_t ticks = UINT64_MAX;

    for (size_t i = first; i < RIVAL_RUNS; i += 2)
        ticks = MIN(ticks, runs[i].outcome.elapsed_ticks);
    return (double)ticks;
}

// The path is of the stretch's start alone, and stands for all of it.
static const char *compare_with_path(Straightening *straightening, double rival_ticks)
{
    Walk *walk = &straightening->walk;
    double whole = (double)walk->probe.executions;
    double part = CLAMP(round(straightening->path_executions), 1, whole), scale = whole / part;
    const Replay *replay = walk->trial->stage->replay;
    bool rivals_were_calm = replay->was_calm;
    Lap lap = { 0 };
    const char *problem = lap_time(walk->trial, walk->rig, 0, (uint64_t)part, &lap);

    if (problem)
        return problem;
    straightening->path_executions = part * sqrt(LAP_STEPS / MAX(lap.steps, 1));
    if (lap.timed && lap.steps >= LAP_STEPS / 4) {
        PathTiming timing = { rival_ticks, scale * lap.patched, scale * lap.plain,
                              scale * lap.plain * lap.scope };

        g_array_append_val(straightening->timings, timing);
        if (rivals_were_calm && replay->was_calm)
            g_array_append_val(straightening->calm_timings, timing);
        straightening->executions += walk->probe.executions;
    }
    return walk_run(walk, &(RigRun){ 0, walk->probe.executions, .limit_ns = WALK_LIMIT_NS }, 1);
}

static const char *study(void *context)
{
    Straightening *straightening = context;
    Walk *walk = &straightening->walk;
    bool timed = walk->stretches % TIMED_EVERY == 0;
    RigRun runs[RIVAL_RUNS];

    for (size_t i = 0; i < RIVAL_RUNS; i++)
        runs[i] =
            (RigRun){ 1 + i / 2, i % 2 ? walk->probe.executions : 0, .limit_ns = WALK_LIMIT_NS,
                      .sample_ns = timed || i % 2 == 0 ? 0 : WALK_SAMPLE_NS };
    const char *problem = walk_run(walk, runs, RIVAL_RUNS);

    if (problem || walk->stretches < WALK_WARM_UP_STRETCHES)
        return problem;
    for (size_t i = 0; i < RIVAL_RUNS; i++)
        walk_count_samples(walk, &runs[i]);
    return timed ? compare_with_path(straightening, fmax(fastest(runs, 1) - fastest(runs, 0), 1))
                 : NULL;
}

static bool has_least(const Straightening *straightening)
{
    return straightening->timings->len >= LEAST_TIMED &&
           straightening->walk.samples_in_scope >= LEAST_SAMPLES;
}

static bool has_enough(const Straightening *straightening, int taken)
{
    if (!has_least(straightening))
        return taken >= PATIENT_STRETCHES;
    return clock_now_ns() >= straightening->walk.trial->deadline_ns ||
           straightening->calm_timings->len >= ENOUGH_TIMED;
}

const char *trial_straighten(const Trial *trial, Reading *reading)
{
    g_autoptr(GArray) timings = g_array_new(false, false, sizeof(PathTiming));
    g_autoptr(GArray) calm = g_array_new(false, false, sizeof(PathTiming));
    Straightening straightening = { walk_start(trial, STRETCH_NS), 8, timings,
                                    .calm_timings = calm };
    const char *problem = NULL;

    for (int taken = 0; !problem && !has_enough(&straightening, taken); taken++)
        problem = walk_step(&straightening.walk, study, &straightening);
    walk_clear(&straightening.walk);
    if (!problem && !timings->len &&
        straightening.walk.stretches > WALK_WARM_UP_STRETCHES + TIMED_EVERY)
        return "its code writes too much memory, or runs too seldom, for a straight path";
    if (!has_least(&straightening) || !g_strcmp0(problem, TRIAL_DIVERGED))
        return problem ?: TRIAL_TOO_FEW;
    double scope_error, scope = walk_scope(&straightening.walk, &scope_error);

    *reading = reading_of_paths(calm->len >= LEAST_TIMED ? calm : timings, scope, scope_error);
    reading->executions = straightening.executions;
    return reading->scope > 0 ? NULL : TRIAL_TOO_FEW;
}
