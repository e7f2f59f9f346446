// Compares the exact counts of two Reports: in total, by function and by source line.
#pragma once

#include "analysis/diff/places.h"
#include "report/work.h"

// The work at one place (analysis/diff/places.h).
typedef struct {
    Work works[SIDE_COUNT];
    SiteId sites[SIDE_COUNT]; // one of its instructions; NO_ID on a side where it did not run
    bool is_object;
} WorkChange;

// The tables hold only the places where some kind of work has changed, and begin with the largest
// change in the chosen kind.
typedef struct {
    const Report *reports[SIDE_COUNT]; // not owned
    WorkKind kind;
    WorkChange total;
    GArray *functions, *lines; // WorkChange
    GPtrArray *warnings;       // char *
} CountsDiff;

// Fails if either report lacks counts of that kind.
CountsDiff *counts_diff_new(const Report *old, const Report *new, WorkKind kind, GError **error);
void counts_diff_free(CountsDiff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountsDiff, counts_diff_free)

// Whether both reports have counts of that kind.
bool counts_diff_knows(const CountsDiff *diff, WorkKind kind);
// New less old.
int64_t work_change_growth(const WorkChange *change, WorkKind kind);
