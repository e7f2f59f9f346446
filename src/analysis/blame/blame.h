// The steps that lead from samples to findings, in the order in which they run.
#pragma once

#include "analysis/state/analysis.h"

// Runs the chosen threads' windows through the model. A damaged window is an error.
bool analysis_model_windows(Analysis *analysis, GError **error);
// Fills in the attribution, and the report's untraced share.
void analysis_attribute(Analysis *analysis);
// Groups the attribution into the report's instructions and findings.
void analysis_group(Analysis *analysis);
// Says what the reader should know before trusting the report.
void analysis_warn(Analysis *analysis);
