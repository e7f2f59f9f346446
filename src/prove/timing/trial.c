// What the methods that time whole replays share.
#include "prove/timing/trial.h"

// The first run takes the page faults. The last execution that began may not have ended, so it is
// left out.
ExperimentProblem trial_count_executions(InstalledPatch *installed, TrialBounds bounds,
                                         uint64_t *executions)
{
    PatchRun run = { PASS_COUNT, bounds.most_executions, .limit_ns = TRIAL_SPAN_NS };

    for (int i = 0; i < 2; i++) {
        if (!installed_run(installed, &run, 1))
            return installed->problem;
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
