// Compares the samples with what the synthetic traces predict.
#pragma once

#include "analysis/infer/suspect.h"

// The fraction of the samples at `landed` that the model accounts for.
double model_explained_fraction(const Candidates *candidates, const Vertex *landed);
// These add the model's culprits, with scores that sum to 1: those for the samples at
// `landed`, or those for the code around it. They return false if there are none.
bool model_add_culprits(Candidates *candidates, const Vertex *landed);
bool model_add_culprits_nearby(Candidates *candidates, const Vertex *landed);
// The landing's fraction of the samples around it, less the fraction that the model expects there.
double model_surprise(const Candidates *candidates, const Vertex *landed);
