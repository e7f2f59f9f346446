// Finds the culprits that a solution nearly as good as the best one would replace.
#pragma once

#include "analysis/fit/search.h"
#include "analysis/state/doubt.h"

// `solutions` is from search_solutions(). It uses the scope's entries of `corrections` as scratch.
void rivals_note(Scope *scope, const GArray *solutions, Correction *corrections, FitDoubt *doubts);
