// Says which type and field each instruction accesses.
#pragma once

#include "analysis/state/analysis.h"

// Fills the Report's `data_names` from the debug information that the Profile holds.
void data_name_sites(Analysis *analysis);
// Names other instructions that touched the same objects in the windows.
void data_name_by_address(Analysis *analysis);
// Says what the addresses show of the rest. It needs the model's facts and the Report's
// instructions.
void data_describe_shapes(Analysis *analysis);
