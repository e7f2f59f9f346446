// How long an excerpt took in the real run, where a loop's counter shows it (profile/speeds.h).
#pragma once

#include "analysis/fit/pilot.h"

// A register that counts the iterations of the function's loop in `excerpts`, or NULL.
const Pace *speed_find_counter(InsnTable *insns, FunctionId function, const GArray *excerpts);
// 0 if the counter does not count in this excerpt.
double speed_real_cycles(InsnTable *insns, const Pace *counter, const Excerpt *excerpt);
