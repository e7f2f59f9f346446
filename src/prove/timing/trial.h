// One variant tried in one snapshot.
#pragma once

#include "base/clock.h"
#include "prove/replay/installed.h"
#include "prove/timing/crossover.h"
#include "prove/timing/prune.h"
#include "prove/timing/reading.h"

// A timed replay lasts so long: some 100,000 executions of an instruction that takes 100 ns.
#define TRIAL_SPAN_NS (10 * NS_PER_MS)
// Far more than a recording pass needs. A variant that takes longer has gone astray.
#define TRIAL_LIMIT_NS (25 * TRIAL_SPAN_NS)

typedef struct {
    LoadedSnapshot *loaded;
    Patch *patch;
    Scope *scope;
    uint64_t bias;        // of the scope's object
    uint64_t deadline_ns; // it takes a few more runs than fit if it must
    const Machine *machine;
    bool misses;           // the variant is against cache misses, so the caches' state matters
    uint64_t runtime_addr; // of the candidate
    LineWork work;         // that a linear trace leaves out, if it has sites
    double work_part;      // its part of the blame in the scope
} Trial;

// Each returns PROBLEM_NONE, or else why there is no reading.

// Checks that the variant ends in the original's state, and times the two in turn.
ExperimentProblem trial_patched(const Trial *trial, Reading *reading);
// For a PLT stub, or a call to one. Loads the snapshot again, makes the scope's calls skip their
// stubs, and times the two replays in turn. It makes its own patch.
ExperimentProblem trial_direct_calls(const Trial *trial, Reading *reading);
// For branches, with a patch of VARIANT_SAME. Short stretches are replayed until the predictor has
// learnt them, and compared with a copy of the code that meets each stretch for the first time.
// That speeds up the branches around it too. With `by_landing`, only the time that lands in the
// scope is counted. This and the next leave the loaded snapshot further on in the program.
ExperimentProblem trial_training(const Trial *trial, bool by_landing, Reading *reading);
// Likewise, but such a copy is compared with the stretch's linear trace. That takes away the cost
// of all mispredictions and of fetching code; only what is spent in the scope is counted. With
// `work`, the gain is that of pruning the trace.
ExperimentProblem trial_linear(const Trial *trial, Reading *reading);

// For the methods themselves.

typedef struct {
    uint64_t least_executions, most_executions;
    uint64_t least_ns; // for a replay that ends by itself, as at a system call
} TrialBounds;

// How often the changed instructions run in a timed replay. The first copy must be PASS_COUNT.
ExperimentProblem trial_count_executions(InstalledPatch *installed, TrialBounds bounds,
                                         uint64_t *executions);
// Makes the reading, with the share of the timed replay that the unchanged code spends in the
// scope.
ExperimentProblem trial_read(const Trial *trial, CrossoverResult result, uint64_t executions,
                             Reading *reading);
