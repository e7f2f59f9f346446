// The loops of a counted run. Each function fills in part of a Counted that has its sites' work.
#pragma once

#include "report/counted.h"

// `of_loop`, without `touched`, and `hot_loops`.
void counted_add_loops(Counted *counted, const Report *report);
// `touched`, for the hot loops.
void counted_add_touched(Counted *counted, const Profile *profile);
