// Chooses which of a recording's repeated runs a comparison uses, and groups them into batches.
//
// A busy machine only ever makes a run slower. So given enough runs, the fastest quarter says more
// about the program than their mean does.
#pragma once

#include "report/report.h"

// Slow spells outlast a short run, so the spread is taken between batches of runs.
enum { MOST_BATCHES = 8 };

typedef struct {
    unsigned run_count, used_runs;
    unsigned count;               // 1 without repeats
    unsigned sizes[MOST_BATCHES]; // in runs
    uint32_t *batch_of_run;       // NO_ID for one that is left out
} Batching;

// Whether it has so many runs that the slow ones can be left out.
bool batching_can_choose(const Report *report);
// With `fastest`, the batches come in the order of their times, and else in that of their runs.
Batching batching_of(const Report *report, bool fastest);
void batching_clear(Batching *batching);
