// Says which type and field each instruction accesses.
#pragma once

#include "analysis/state/analysis.h"

// Fills the Report's `data_names`. It needs the model's facts, and precedes the findings.
void data_name_sites(Analysis *analysis);
