// Decides which branches look mispredicted.
//
// After a misprediction the core is empty, so samples land on the first or second instruction of
// the correct path, however cheap that is.
#pragma once

#include "analysis/infer/graph.h"

// Sets every edge's `suspicion` and `miss_rate`.
void branches_judge(Graph *graph);
