// Says where the order of the leading findings or hotspots could be chance.
#pragma once

#include "report/report.h"

// The report's warnings, and one about the order of its first `shown` findings if that is in doubt.
GPtrArray *ranking_with_warnings(const Report *report, guint shown);
// The same for its hotspots.
GPtrArray *ranking_of_hotspots(const Report *report, guint shown);
