// Gathers what is known of an inferred culprit, for its explanation.
#pragma once

#include "analysis/infer/suspect.h"

// `runner_up` may be NULL. `share` is the blame that the suspect gets.
BlameNote note_of(const Candidates *candidates, const Suspect *suspect, const Vertex *runner_up,
                  double share);
