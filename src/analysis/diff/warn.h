// Says why two profiles may not be fit to compare, whether by their samples or by their counts.
#pragma once

#include "analysis/diff/places.h"

// Sentences (char *), followed by each report's own warnings.
GPtrArray *diff_warnings(const Report *const reports[SIDE_COUNT]);
