// Decides which branches look mispredicted.
//
// After a misprediction the core is empty, so samples land on the first or second instruction of
// the correct path, however cheap that is. Precise samples do too: they name the next instruction
// to retire, and the branch has retired already.
#pragma once

#include "analysis/infer/graph.h"

// Sets every edge's `suspicion` and `miss_rate`, and every vertex's `miss_share`. `exact` says that
// the samples are precise.
void branches_judge(Graph *graph, bool exact);
// The part of a vertex's share beyond that of the code after it; 0 unless it stands out clearly.
double branch_heat_fraction(const Graph *graph, const Vertex *vertex);
// Whether it is a branch with a larger share of the sampled mispredictions than of the time.
bool branch_draws_misses(const Vertex *vertex);
