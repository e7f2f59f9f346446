// How large a difference between two sampled profiles chance alone can make.
//
// There are three sources. Sampling picks a row's samples at random. One run differs from the
// next, which repeats measure. And different trace windows pass the same samples to different
// culprits, which shows as blame that moves between rows while the samples stay where they were.
// docs/ci.md gives the method.
#pragma once

#include "analysis/diff/places.h"
#include "report/weight.h"

typedef struct {
    double amounts[SIDE_COUNT]; // for one run, in the comparison's unit
    double noise;               // NAN if a side does not count its samples
} Change;

// Samples that landed on one instruction and are charged to one row of a table.
typedef struct {
    SiteId landed; // NO_ID if unknown
    uint32_t row;
    double share;
} Credit;

typedef struct Noise Noise;

// The reports must outlive it.
Noise *noise_new(const Report *const reports[SIDE_COUNT], WeightUnit unit);
void noise_free(Noise *noise);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Noise, noise_free)

// How many of its runs the amounts are of: all, or the fastest (analysis/diff/batches.h).
unsigned noise_used_runs(const Noise *noise, Side side);
Change noise_compare_totals(const Noise *noise);
// One Change for each row of a table, from two arrays of Credit. The caller frees the result.
Change *noise_compare_rows(const Noise *noise, GArray *const credits[SIDE_COUNT],
                           uint32_t row_count);

// The value that Student's t exceeds, in either direction, with this probability. It is within a
// few percent from 4 degrees of freedom up, and they may be INFINITY.
double noise_critical_value(double chance, double freedom);
