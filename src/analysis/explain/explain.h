// Puts the evidence for a finding into words, and says what to try.
#pragma once

#include "analysis/state/analysis.h"

// Fills in the explanation, advice and related instructions. `by_cause` divides the finding's
// share.
void explain_finding(const Analysis *analysis, const double by_cause[CAUSE_COUNT],
                     Finding *finding);
// What to try against a cause when nothing more is known; NULL for CAUSE_UNKNOWN.
const char *explain_usual_advice(Cause cause);
