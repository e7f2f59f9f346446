// Goes through a snapshot in stretches so short that copies of the code can meet each for the first
// time. The installed patch's first copy finds the stretches, and the others are its cold copies.
#pragma once

#include "base/clock.h"
#include "prove/timing/trial.h"

#define WALK_COLD_COPIES (INSTALLED_MAX_COPIES - 1)
#define WALK_LIMIT_NS (20 * NS_PER_MS)
#define WALK_SAMPLE_NS 16000 // a timer signal itself takes several microseconds
// The cold copies learn whatever can be learnt of the branch from these first stretches.
#define WALK_WARM_UP_STRETCHES 6

typedef struct {
    const Trial *trial;
    InstalledPatch *installed;
    double stretch_ns;
    uint64_t length;                  // of the next stretch, in executions
    PatchRun probe;                   // of the current one
    uint64_t stretches;               // that have been studied
    double samples, samples_in_scope; // of the cold copies
} Walk;

// Returns PROBLEM_NONE, or else why the walk must end. Its last run must be a whole one.
typedef ExperimentProblem Study(void *context);

Walk walk_start(const Trial *trial, double stretch_ns);
void walk_clear(Walk *walk);

// Finds the next stretch, has it studied unless it turns out long, and moves the loaded snapshot
// past it.
ExperimentProblem walk_step(Walk *walk, Study *study, void *context);
// Each run that has executions must have the probe's, and is checked to end as that did.
ExperimentProblem walk_run(Walk *walk, PatchRun *runs, size_t count);
// For one of the last runs.
double walk_samples_in_scope(const Walk *walk, const PatchRun *run);
void walk_count_samples(Walk *walk, const PatchRun *run);
// The part of the counted samples that is in the scope, and its standard error.
double walk_scope(const Walk *walk, double *error);
