// Puts the evidence for a finding into words, and says what to try.
#pragma once

#include "analysis/state/analysis.h"

// Fills in the explanation, advice and related instructions. `by_cause` divides the finding's
// share.
void explain_finding(const Analysis *analysis, const double by_cause[CAUSE_COUNT],
                     Finding *finding);
// For a finding that an experiment has confirmed.
void explain_withdraw_doubt(Finding *finding);
