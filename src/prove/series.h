// One variant of one candidate, tried in one snapshot after another.
#pragma once

#include "prove/plan/remedy.h"
#include "prove/timing/trial.h"

typedef struct {
    const Candidate *candidate;
    const Remedy *remedy;
    const ReferenceScope *reference;
    double own_part;           // of the gain in that scope
    bool by_landing;           // as for trial_training()
    bool partial;              // so a small gain proves nothing
    GArray *readings;          // Reading
    ExperimentProblem problem; // of the last snapshot that gave none
    // Of the snapshots that lacked the candidate: how many more ended early than did not, and why.
    int excess_of_short;
    ExperimentProblem short_ending;
    unsigned most_readings, tries, failures;
    bool diverged;
    unsigned too_tight; // snapshots that gave PROBLEM_TOO_TIGHT
    bool outdone;       // another remedy surely saves more, so this one need not be precise
    bool contradicted;  // by another series, so its gain has some other cause
} Series;

Series *series_new(const Candidate *candidate, const Remedy *remedy);
void series_free(Series *series);

bool series_is_done(const Series *series);
// Whether it leaves a loaded snapshot further on, so that it must come after those that do not.
bool series_advances(const Series *series);
// Whether the first shows that the gain of the second, for the same candidate, is not the remedy's.
bool series_contradicts(const Series *whole, const Series *partial);
void series_add(Series *series, Reading reading);
// Takes a reading, if the snapshot spends time around the candidate.
void series_try(Series *series, LoadedSnapshot *loaded, uint64_t deadline_ns);
Experiment series_result(const Series *series);
