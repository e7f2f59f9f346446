// Gathers the copies of an instruction, as inlining and unrolling make them, into one finding.
#pragma once

#include "analysis/state/analysis.h"

// Makes the report's findings from its blamed instructions, the largest first. They have only their
// cause, share and culprits.
void copies_gather(Analysis *analysis);
