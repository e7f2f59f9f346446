// The blame rule for samples at addresses that a window ran. Samples say how much, and the model
// says who:
//
// 1. Up to twice the share that the model predicts at an address, or four times for cheap work, is
//    split as the model splits it.
// 2. The surplus goes to those of the instructions executed just before that can be slow.
// 3. If none can, it is split as the model splits the time nearby.
//
// Step 2 is what survives a wrong model.
#pragma once

#include "analysis/state/analysis.h"

// Whether the model has anything to say about the landing.
bool traced_covers(const Analysis *analysis, const Landing *landing);
// `landings` holds Landing, all covered. Each is given out in full.
void traced_blame(Analysis *analysis, const GArray *landings);
