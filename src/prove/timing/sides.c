#include "prove/timing/sides.h"

// The sides are two processes, and each starts with cold caches. A shorter run is mostly that.
#define LEAST_SPAN_NS NS_PER_MS
// Whole replays do not cancel changes in the machine's speed as slices do, so more are needed.
#define LEAST_ROUNDS 12

InstalledPatch *sides_install(LoadedSnapshot *loaded, Patch *patch)
{
    static const Pass passes[] = { PASS_COUNT, PASS_BASELINE };

    return installed_new(loaded, patch, passes, G_N_ELEMENTS(passes));
}

ExperimentProblem sides_count_executions(InstalledPatch *original, uint64_t *executions)
{
    TrialBounds bounds = { SIDES_LEAST_EXECUTIONS, LOADED_STREAM_BYTES / original->patch->stride,
                           LEAST_SPAN_NS };

    return trial_count_executions(original, bounds, executions);
}

static ExperimentProblem run_round(InstalledPatch *sides[2], uint64_t executions, uint32_t flags,
                                   double ns[][2])
{
    PatchRun runs[2];

    for (size_t side = 0; side < 2; side++) {
        runs[side] = (PatchRun){ 1, executions, .limit_ns = TRIAL_LIMIT_NS, .flags = flags };
        if (!installed_run(sides[side], &runs[side], 1))
            return sides[side]->problem;
        ns[0][side] = (double)runs[side].outcome.elapsed_ns;
    }
    const ReplayRun *original = &runs[0].outcome, *changed = &runs[1].outcome;
    bool alike = runs[0].complete && runs[1].complete && original->digest == changed->digest &&
                 registers_equal(original->registers, changed->registers, true);

    return alike ? PROBLEM_NONE : PROBLEM_DIVERGED;
}

// The first round takes the page faults and compares the memory, and is then overwritten.
static ExperimentProblem time_rounds(const Trial *trial, InstalledPatch *sides[2],
                                     uint64_t executions, CrossoverResult *result)
{
    Crossover crossover = { .slice_count = 1 };
    ExperimentProblem problem = run_round(sides, executions, RUN_DIGEST, crossover.ns[0]);

    while (!problem && crossover.round_count < CROSSOVER_MAX_ROUNDS &&
           (crossover.round_count < LEAST_ROUNDS || clock_now_ns() < trial->deadline_ns))
        problem = run_round(sides, executions, 0, crossover.ns[crossover.round_count++]);
    if (!problem)
        *result = crossover_judge(&crossover);
    return problem;
}

ExperimentProblem sides_compare(const Trial *trial, InstalledPatch *original,
                                LoadedSnapshot *changed, uint64_t executions, Reading *reading)
{
    g_autoptr(InstalledPatch) other = sides_install(changed, original->patch);
    CrossoverResult result = { 0 };

    return time_rounds(trial, (InstalledPatch *[]){ original, other }, executions, &result)
               ?: trial_read(trial, result, executions, reading);
}
