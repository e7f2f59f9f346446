// Compares the samples of two Reports, as of a program before and after a change and a rebuild.
#pragma once

#include "analysis/diff/noise.h"
#include "report/hotspot.h"

typedef struct {
    Change change;
    const Hotspot *hotspots[SIDE_COUNT]; // NULL on a side that lacks it
} HotspotChange;

// The findings at one place (analysis/diff/places.h).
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

// In each table, the largest change comes first.
typedef struct {
    const Report *reports[SIDE_COUNT]; // not owned
    WeightUnit unit;                   // for WEIGHT_RELATIVE, amounts are shares
    unsigned used_runs[SIDE_COUNT];    // all, or the fastest
    Change total, unattributed;
    GArray *hotspots;    // HotspotChange
    GArray *places;      // PlaceChange
    GArray *causes;      // CauseChange
    GPtrArray *warnings; // char *
} Diff;

// Fails if either report has no samples.
Diff *diff_new(const Report *old, const Report *new, GError **error);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

double diff_growth(Change change); // new less old
bool diff_is_noise(Change change);
