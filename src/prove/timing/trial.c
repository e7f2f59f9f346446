// What the methods that time whole replays share.
#include "prove/timing/trial.h"

#define MOST_COUNTS 6
#define SETTLED_GROWTH 1.2

// A run takes the page faults of what it is the first to reach, and so the next gets further. The
// last execution that began may not have ended, so it is left out.
ExperimentProblem trial_count_executions(InstalledPatch *installed, TrialBounds bounds,
                                         uint64_t *executions)
{
    PatchRun run = { PASS_COUNT, bounds.most_executions, .limit_ns = TRIAL_SPAN_NS };

    for (int i = 0; i < MOST_COUNTS; i++) {
        uint64_t before = run.begun;

        if (!installed_run(installed, &run, 1))
            return installed->problem;
        if (i && (double)run.begun <= SETTLED_GROWTH * (double)before)
            break;
    }
    *executions = run.begun ? run.begun - 1 : 0;
    bool lasted = run.complete || run.outcome.elapsed_ns >= TRIAL_SPAN_NS;

    if (*executions >= bounds.least_executions &&
        (lasted || run.outcome.elapsed_ns >= bounds.least_ns))
        return PROBLEM_NONE;
    return lasted ? PROBLEM_TOO_FEW : loaded_ending(installed->loaded, &run.outcome);
}

ExperimentProblem trial_read(const Trial *trial, CrossoverResult result, uint64_t executions,
                             Reading *reading)
{
    *reading = (Reading){ result.gain, result.error, result.gain, .executions = executions };
    reading->scope = loaded_share(trial->loaded, trial->scope, trial->bias,
                                  (uint64_t)result.baseline_ns, &reading->scope_error);
    return reading->scope > 0 ? PROBLEM_NONE : PROBLEM_TOO_FEW;
}
