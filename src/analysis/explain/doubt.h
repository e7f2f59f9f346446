// Decides how far each finding can be trusted, and says why not further.
#pragma once

#include "analysis/explain/explanation.h"

// Sets the finding's doubt. A rival becomes a related instruction.
void doubt_weigh(Explanation *explanation);
// Adds a sentence to each finding that is still in doubt once the experiments have been heard.
void doubts_explain(Report *report);
