// Looks for the values of a scope's unknowns that best explain its samples.
#pragma once

#include "analysis/fit/unknown.h"

// A solution whose loss is within this of the best one's is at least a seventh as likely.
#define SEARCH_CLOSE_LOSS 2

typedef struct {
    Unknowns unknowns;
    double loss; // its misfit and its surprise: the negative log of how likely it is
} Solution;

// Returns each Solution that it tried, about `trials` of them, the best first. It uses the scope's
// entries of `corrections` as scratch.
GArray *search_solutions(Scope *scope, unsigned trials, Correction *corrections);
