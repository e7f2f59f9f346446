// Moves the addresses of a trace to where a plan would put the data.
#pragma once

#include "analysis/layout/study.h"

// A plan's new arrays start here, above any address of a real program.
#define REARRANGED_START (UINT64_C(1) << 47)

// A copy of one of the windows' starts. An access to several fields may become several accesses.
Trace *rearrange_start(const Study *study, const LayoutPlan *plan, guint index);
