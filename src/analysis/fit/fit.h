// Lets the samples correct the model.
//
// A window shows what ran, but not where its lines were cached, how well the real predictor did, or
// what a divide costs on this data. For each hot function, those guesses are treated as unknowns.
// The search times excerpts of the windows with other values, and keeps the values that best
// predict where the function's samples landed and how fast its loop ran, allowing for how far they
// are from the guesses.
#pragma once

#include "analysis/fit/pilot.h"
#include "analysis/state/analysis.h"

// `samples` has the number of skidded samples at each site. It changes the analysis's corrections,
// doubts and crowding.
void fit_model(Analysis *analysis, const GArray *excerpts, const double *samples);
