#include "profile/experiment.h"

#include <glib.h>

// Scripts and recordings of format version 1 hold these words, so they never change.
static const char *const variants[REMEDY_COUNT] = {
    [REMEDY_HUGE_PAGES] = "its memory on huge pages in this phase",
    [REMEDY_LOAD_HITS] = "this load served from cache",
    [REMEDY_STORE_HITS] = "this store hitting the cache",
    [REMEDY_PREFETCHED] = "its cache line prefetched",
    [REMEDY_EARLIER_PREFETCH] = "this prefetch made earlier",
    [REMEDY_FORWARDED] = "its store forwarding unblocked",
    [REMEDY_IN_REGISTER] = "the stored value passed in a register",
    [REMEDY_ALIGNED] = "this access aligned",
    [REMEDY_UNLOCKED] = "its lock or fence dropped",
    [REMEDY_CHEAP] = "this instruction made cheap",
    [REMEDY_FREE] = "this one-cycle instruction made free",
    [REMEDY_CHAIN_CUT] = "the dependence chain cut here",
    [REMEDY_CHAIN_CUT_ONCE] = "the chain cut at this copy alone",
    [REMEDY_NO_OVERLAP] = "this copy's overlap removed",
    [REMEDY_BRANCH_PREDICTED] = "this branch predicted",
    [REMEDY_JUMP_TRAINED] = "this jump partly predicted",
    [REMEDY_JUMP_PREDICTED] = "this jump predicted",
    [REMEDY_RETURN_PREDICTED] = "this return predicted",
    [REMEDY_CODE_PACKED] = "the code around it packed together",
    [REMEDY_LINE_HITS] = "the loads of this source line served from cache",
    [REMEDY_LINE_PREFETCHED] = "the data of this source line prefetched",
    [REMEDY_UPDATE_CUT] = "this update not waiting for the one before",
    [REMEDY_REMOVED] = "this instruction removed",
    [REMEDY_DIRECT_CALLS] = "all of this binary's calls bound directly instead of through the PLT",
    [REMEDY_LOOP_PREFETCHED] = "its data and that of the other misses in its loop prefetched",
    [REMEDY_LOOP_PREDICTED] = "this and the other branches in its loop predicted",
    [REMEDY_WORK_REMOVED] = "the work of this source line removed",
};

// Nor does a `reason` change. A `sentence` may.
static const struct {
    const char *reason, *sentence;
} problems[PROBLEM_COUNT] = {
    [PROBLEM_CONTENTION] = { "contention vanishes when one thread is replayed alone",
                             "Experiments replay one thread alone, so they cannot reproduce "
                             "contention." },
    [PROBLEM_KERNEL] = { "the time is spent in the kernel, which a replay does not enter",
                         "The time is spent in the kernel, where no experiment can run." },
    [PROBLEM_NO_CODE] = { "its code is unavailable, or not 64-bit",
                          "Its code is unavailable, or is not 64-bit." },
    [PROBLEM_NO_VARIANT] = { "no variant removes this cost from this kind of instruction",
                             "unskid has no way to take this cost away from this kind of "
                             "instruction." },
    [PROBLEM_FLAGS_USED] = { "its flags are used, and a variant cannot produce those cheaply",
                             "Later code uses the flags that it sets, and a cheap stand-in cannot "
                             "produce those." },
    [PROBLEM_UNPATCHABLE] = { "the code around it cannot be patched",
                              "The code around it leaves no two registers free for a patch." },
    [PROBLEM_NO_ROOM] = { "the code around it has no room for a patch",
                          "The code around it has no room for a jump to the patch." },
    [PROBLEM_UNENCODABLE] = { "the changed instruction cannot be encoded",
                              "The changed instruction cannot be encoded." },
    [PROBLEM_CODE_CHANGED] = { "the code changed during the run",
                               "The program changed this code while it ran." },
    [PROBLEM_NO_ADDRESS] = { "there is no free address near the code",
                             "There is no free address near the code for a patch." },
    [PROBLEM_TOO_MUCH_CODE] = { "too much code would have to move",
                                "A patch would have to move too much code." },
    [PROBLEM_NO_SMALL_PAGES] = { "its memory is on huge pages already, or too small or sparse for "
                                 "them",
                                 "Its memory is on huge pages already, or is too small or too "
                                 "sparse for them." },
    [PROBLEM_NO_LINEAR_TRACE] = { "its code writes too much memory, or runs too seldom, for a "
                                  "straight path",
                                  "Its code writes too much memory, or runs too seldom, to be "
                                  "timed without its branches." },
    [PROBLEM_NO_SNAPSHOT] = { "no snapshot was kept",
                              "The run was too short for a snapshot to be taken." },
    [PROBLEM_CUT_SHORT] = { "the program's memory could not be copied within the pause limit and "
                            "--prove-memory",
                            "The program's memory was too large to copy. Raise --prove-memory, or "
                            "use a smaller input." },
    [PROBLEM_TOO_FEW] = { "it ran too few times in the kept windows",
                          "It ran too few times in the replayed parts of the run. Run for longer, "
                          "or skip other phases with --delay." },
    [PROBLEM_SANDBOX_FAILED] = { "the sandbox stopped working",
                                 "The sandbox that replays the program stopped working." },
    [PROBLEM_RAN_TOO_LONG] = { "the replay ran past its time limit",
                               "The replay ran past its time limit." },
    [PROBLEM_SYSTEM_CALL] = { "the replay reached a system call too soon",
                              "A replay ends at a system call, and this code makes them too often "
                              "to be timed." },
    [PROBLEM_CLOCK] = { "the replay read the clock too soon",
                        "The replay ended when the program read the clock, too soon to be timed." },
    [PROBLEM_CRASHED] = { "the replay crashed", "The replay crashed." },
    [PROBLEM_UNREPEATABLE] = { "the replay diverged: the same code did not end in the same state "
                               "twice",
                               "Two replays of the unchanged code computed different results, so "
                               "they cannot be compared." },
    [PROBLEM_DIVERGED] = { "the variant did not end in the same state as the original",
                           "The changed code computed different results from the original, so its "
                           "timing was discarded." },
    [PROBLEM_TOO_TIGHT] = { "the loop is so tight that the patch's own work would hide any gain",
                            "The loop is so short that the patch's own instructions would hide any "
                            "gain." },
    [PROBLEM_EXTRA_MISSES] = { "the replay lost far more time to misses than the run's samples "
                               "show",
                               "The replay lost far more time to cache misses than the real run "
                               "did, so its gain was discarded." },
    [PROBLEM_NOISY] = { "the timings were too noisy", "The timings were too noisy. Either the "
                                                      "saving differs much between parts of "
                                                      "the run, or the machine was busy." },
    [PROBLEM_PARTIAL] = { "the variant gained little, but it may leave most of the cost in place",
                          "The gain was small, but this change removes only a part of the cost, so "
                          "a real fix may save more." },
    [PROBLEM_OUT_OF_TIME] = { "the time for experiments ran out; see --prove-time",
                              "The time for experiments ran out. Raise --prove-time." },
    [PROBLEM_INTERRUPTED] = { "the experiments were interrupted",
                              "The experiments were interrupted." },
    [PROBLEM_CALLEE_TOO_FAR] = { "the function is too far away for a direct call",
                                 "The function is too far away in memory for a direct call, so its "
                                 "stub cannot be skipped." },
    [PROBLEM_TESTED_WITH_OTHERS] = { "it is tested together with a larger finding",
                                     "All of this binary's calls through the PLT are tested "
                                     "together, under the largest such finding." },
};

const char *experiment_variant(const Experiment *experiment)
{
    return variants[experiment->remedy];
}

const char *experiment_reason(const Experiment *experiment)
{
    return experiment->problem == PROBLEM_OTHER ? experiment->detail
                                                : problems[experiment->problem].reason;
}

const char *experiment_problem_sentence(ExperimentProblem problem)
{
    return problems[problem].sentence;
}

static ExperimentProblem problem_of(const char *reason)
{
    for (ExperimentProblem problem = PROBLEM_NONE; problem < PROBLEM_COUNT; problem++) {
        if (!g_strcmp0(reason, problems[problem].reason))
            return problem;
    }
    return PROBLEM_OTHER;
}

bool experiment_from_text(Experiment *experiment, const char *variant, const char *reason)
{
    experiment->problem = problem_of(reason);
    experiment->detail = experiment->problem == PROBLEM_OTHER ? reason : NULL;
    for (experiment->remedy = REMEDY_NONE; experiment->remedy < REMEDY_COUNT;
         experiment->remedy++) {
        if (!g_strcmp0(variant, variants[experiment->remedy]))
            return true;
    }
    return false;
}
