// Puts the evidence against an inferred culprit into words.
#pragma once

#include "analysis/infer/suspect.h"
#include "analysis/state/attribution.h"

// The largest piece of a culprit's blame, which its explanation is about.
typedef struct {
    Suspect suspect;
    const Vertex *runner_up; // or NULL
    double share;
} Verdict;

void reason_write(const Candidates *candidates, const Verdict *verdict, BlameNote *note);
