// Says which type and field each instruction accesses.
#pragma once

#include "analysis/state/analysis.h"

// Fills the Report's `data_names` from the debug information that the Profile holds.
void data_name_sites(Analysis *analysis);
// Adds what the addresses show. It needs the model's facts and the Report's instructions.
void data_describe_shapes(Analysis *analysis);
