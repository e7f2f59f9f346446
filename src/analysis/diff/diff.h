// Compares two Reports, as of a program before and after a change and a rebuild.
//
// Noise is that of sampling alone: two standard deviations, taking each count of samples to be
// Poisson. It says nothing of how much one run differs from the next on a busy machine.
#pragma once

#include "report/weight.h"

typedef enum { SIDE_OLD, SIDE_NEW, SIDE_COUNT } Side;

typedef struct {
    double amounts[SIDE_COUNT]; // in the Diff's unit
    double noise;               // NAN if a side does not count its samples
} Change;

// The findings at one place: a source line, or a function or object where less is known.
typedef struct {
    Change change;
    SiteId sites[SIDE_COUNT]; // its main culprit; NO_ID on a side where it has no blame
    Cause causes[SIDE_COUNT]; // its main cause
    bool is_object;
} PlaceChange;

typedef struct {
    Change change;
    Cause cause;
} CauseChange;

typedef struct {
    const Report *reports[SIDE_COUNT]; // not owned
    WeightUnit unit;                   // for WEIGHT_RELATIVE, amounts are shares
    Change total, unattributed;
    GArray *places;      // PlaceChange, the largest change first
    GArray *causes;      // CauseChange, likewise
    GPtrArray *warnings; // char *
} Diff;

// Fails if either report has no samples.
Diff *diff_new(const Report *old, const Report *new, GError **error);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

double diff_growth(Change change); // new less old
bool diff_is_noise(Change change);
