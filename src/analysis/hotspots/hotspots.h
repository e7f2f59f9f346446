// Charges all blame to hotspots (report/hotspot.h), and explains them.
#pragma once

#include "analysis/state/analysis.h"

// Fills the Report's hotspots from its findings and the samples' stacks.
void hotspots_gather(const Analysis *analysis);
// Gives each its evidence, explanation and advice, once the findings have their final ones.
void hotspots_describe(Report *report);
