// The result of an experiment: one change to one instruction, timed against the original code in
// replays of the run.
#pragma once

#include "profile/ids.h"

#include <stdbool.h>

// Numbers of these enumerations appear in recordings: add new ones at the end.

// The change that was tried. JSON calls it the variant.
typedef enum {
    REMEDY_NONE,
    REMEDY_HUGE_PAGES, // only in older recordings
    REMEDY_LOAD_HITS,
    REMEDY_STORE_HITS,
    REMEDY_PREFETCHED,
    REMEDY_EARLIER_PREFETCH,
    REMEDY_FORWARDED,
    REMEDY_IN_REGISTER,
    REMEDY_ALIGNED,
    REMEDY_UNLOCKED,
    REMEDY_CHEAP,
    REMEDY_FREE,
    REMEDY_CHAIN_CUT,
    REMEDY_CHAIN_CUT_ONCE, // only in older recordings
    REMEDY_NO_OVERLAP,
    REMEDY_BRANCH_PREDICTED,
    REMEDY_JUMP_TRAINED, // only in older recordings
    REMEDY_JUMP_PREDICTED,
    REMEDY_RETURN_PREDICTED,
    REMEDY_CODE_PACKED,
    REMEDY_LINE_HITS,       // only in older recordings
    REMEDY_LINE_PREFETCHED, // likewise
    REMEDY_UPDATE_CUT,
    REMEDY_REMOVED,
    REMEDY_DIRECT_CALLS,
    REMEDY_LOOP_PREFETCHED,
    REMEDY_LOOP_PREDICTED,
    REMEDY_WORK_REMOVED,
    REMEDY_COUNT,
} RemedyId;

// Why there is no result.
typedef enum {
    PROBLEM_NONE,
    PROBLEM_OTHER, // an error of the system, whose message is in `detail`
    PROBLEM_CONTENTION,
    PROBLEM_KERNEL,
    PROBLEM_NO_CODE,
    PROBLEM_NO_VARIANT,
    PROBLEM_FLAGS_USED,
    PROBLEM_UNPATCHABLE,
    PROBLEM_NO_ROOM,
    PROBLEM_UNENCODABLE,
    PROBLEM_CODE_CHANGED,
    PROBLEM_NO_ADDRESS,
    PROBLEM_TOO_MUCH_CODE,
    PROBLEM_NO_SMALL_PAGES, // only in older recordings
    PROBLEM_NO_LINEAR_TRACE,
    PROBLEM_NO_SNAPSHOT,
    PROBLEM_CUT_SHORT,
    PROBLEM_TOO_FEW,
    PROBLEM_SANDBOX_FAILED,
    PROBLEM_RAN_TOO_LONG,
    PROBLEM_SYSTEM_CALL,
    PROBLEM_CLOCK,
    PROBLEM_CRASHED,
    PROBLEM_UNREPEATABLE,
    PROBLEM_DIVERGED,
    PROBLEM_TOO_TIGHT,
    PROBLEM_EXTRA_MISSES, // only in older recordings
    PROBLEM_NOISY,
    PROBLEM_PARTIAL,
    PROBLEM_OUT_OF_TIME,
    PROBLEM_INTERRUPTED,
    PROBLEM_CALLEE_TOO_FAR,
    PROBLEM_TESTED_WITH_OTHERS,
    PROBLEM_COUNT,
} ExperimentProblem;

typedef struct {
    SiteId site;          // its copies changed with it
    const char *location; // as given to --prove-at, else NULL
    RemedyId remedy;      // REMEDY_NONE if none suits the instruction
    ExperimentProblem problem;
    const char *detail;
    // The share of the whole run's CPU time that the remedy would save. With a problem it is only
    // what the timings could not rule out, or 0.
    double low, high;
    double loop_share;   // the run's share of the loop or function around it; 0 if unknown
    uint64_t executions; // that were timed
    uint32_t windows;    // the snapshots that they were timed in
} Experiment;

// Whether it changed a hotspot's whole line or loop, and so says nothing about its one instruction.
static inline bool remedy_is_for_hotspot(RemedyId remedy)
{
    return remedy == REMEDY_LOOP_PREFETCHED || remedy == REMEDY_LOOP_PREDICTED ||
           remedy == REMEDY_WORK_REMOVED;
}

// It completes "with ...", and is the value of `variant` in JSON. NULL for REMEDY_NONE.
const char *experiment_variant(const Experiment *experiment);
// The value of `reason` in JSON. NULL if there is no problem.
const char *experiment_reason(const Experiment *experiment);
// The same in whole sentences, with what to do about it. NULL for no problem, or PROBLEM_OTHER.
const char *experiment_problem_sentence(ExperimentProblem problem);
// Format version 1 stored a variant and a reason as text; either may be NULL. Sets `remedy`,
// `problem` and `detail` from them, or returns false if there is no such variant.
bool experiment_from_text(Experiment *experiment, const char *variant, const char *reason);
