// Decides which branches look mispredicted.
//
// After a misprediction the core is empty, so samples land on the first or second instruction of
// the correct path, however cheap that is. Precise samples do too: they name the next instruction
// to retire, and the branch has retired already.
#pragma once

#include "analysis/infer/graph.h"

// Sets every edge's `suspicion` and `miss_rate`. `exact` says that the samples are precise.
void branches_judge(Graph *graph, bool exact);
// The part of a vertex's share beyond that of the code after it; 0 unless it stands out clearly.
double branch_heat_fraction(const Graph *graph, const Vertex *vertex);
