// One variant tried in one snapshot.
#pragma once

#include "prove/replay/installed.h"
#include "prove/timing/reading.h"

#define TRIAL_TOO_FEW "it ran too few times in the kept windows"
#define TRIAL_DIVERGED "the variant did not end in the same state as the original"
#define TRIAL_UNREPEATABLE "the replay diverged: the same code did not end in the same state twice"
#define TRIAL_TOO_TIGHT "the loop is so tight that the patch's own work would hide any gain"
#define TRIAL_NO_SMALL_PAGES "its memory is on huge pages already, or too small or sparse for them"

typedef struct {
    LoadedSnapshot *loaded;
    Patch *patch;
    Scope *scope;
    uint64_t bias;        // of the scope's object
    uint64_t deadline_ns; // it takes a few more runs than fit if it must
    bool misses;          // the variant is against cache misses, so the caches' state matters
} Trial;

// Each returns NULL, or else a clause that says why there is no reading.

// Checks that the variant ends in the original's state, and times the two in turn.
const char *trial_patched(const Trial *trial, Reading *reading);
// With a patch of VARIANT_SAME. Loads the snapshot again, with the mappings that the instructions
// access on huge pages, and times the two replays in turn.
const char *trial_huge_pages(const Trial *trial, Reading *reading);
// For branches, with a patch of VARIANT_SAME. Short stretches are replayed until the predictor has
// learnt them, and compared with a copy of the code that meets each stretch for the first time.
// That speeds up the branches around it too. With `by_landing`, only the time that lands in the
// scope is counted. This and the next leave the loaded snapshot further on in the program.
const char *trial_training(const Trial *trial, bool by_landing, Reading *reading);
// Likewise, but such a copy is compared with the stretch's linear trace. That takes away the cost
// of all mispredictions and of fetching code; only what is spent in the scope is counted.
const char *trial_linear(const Trial *trial, Reading *reading);
