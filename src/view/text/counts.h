// The counts in the text report. These do nothing for a report without counts.
#pragma once

#include "view/counts.h"

// The hot loops, faults and system calls, the ledger, and the comparison with `perf stat`.
void counts_add_text(Page *page, const View *view);
// The table for --by, in a report that has counts.
void counts_add_rollup(Page *page, const View *view);

// Parts of counts_add_text(), for a report that has counts.
void counts_add_ledger(Page *page, const View *view);
void counts_add_observed(Page *page, const View *view);
