// What happened to one step beyond what its instruction alone decides. The caches and the
// predictor fill this in for a trace, and the pipeline turns it into time. All zero is a step that
// hit in every cache and was predicted.
#pragma once

#include "model/cause.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    float miss_cycles; // the wait for its data, beyond a first-level hit
    // If the window does not show where its line or its page-table entry was, the wait
    // is a guess, and could be this long.
    float longest_miss_cycles;
    float split_cycles;     // for an access across a line or a page
    float work_cycles;      // extra execution time: a rep's length, an assist
    float walk_cycles;      // before a store or a prefetch has its page's address and can retire
    float fetch_cycles;     // the wait for its code
    float microcode_cycles; // for which nothing younger is dispatched
    // Distances back to other steps, or 0 for none.
    uint16_t filler_distance; // the one whose miss is bringing its line
    uint16_t store_distance;  // the store that its load overlaps
    uint8_t miss_cause;       // CAUSE_CACHE_MISS or CAUSE_TLB_MISS
    uint8_t shared_line;      // not 0 if another thread uses its line; equal for equal lines
    uint8_t hidden_percent;   // of the miss, which a hardware prefetcher has waited for already

    bool store_missed : 1; // the miss is its store's, not its load's
    bool store_split : 1;  // and likewise for the split
    bool prefetched : 1;   // the hardware saw the miss coming
    bool blocked : 1;      // the store does not hold all that the load wants
    bool mispredicted : 1;
    bool denormal : 1;
    bool cheap : 1; // it is taken to cost no more than an add
} Outcome;
