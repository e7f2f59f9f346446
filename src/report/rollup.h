// Adds up a Report's blame and raw samples by source line, loop, function and so on.
#pragma once

#include "flow/loops.h"
#include "report/report.h"
#include "report/work.h"

typedef enum {
    ROLLUP_LINE, // code with no line has one row for its function
    ROLLUP_LOOP, // a loop's row includes its nested loops; code outside loops has none
    ROLLUP_FUNCTION,
    ROLLUP_OBJECT,
    ROLLUP_THREAD,
    ROLLUP_CAUSE, // its raw shares are 0
    ROLLUP_DATA,  // instructions that access no memory have no row
    ROLLUP_COUNT,
} RollupKind;

typedef struct {
    // The LoopId, routine index, ObjectId, ThreadId (or NO_ID) or Cause, rollup_line_key() or
    // data_key().
    uint64_t key;
    SiteId site; // a main culprit in it, if it has any; for a loop, its last instruction
    double raw_share, share;
    double cause_shares[CAUSE_COUNT];
    Work work; // if the report has counts, and the kind of row has work
} RollupRow;

// The code to add up.
typedef struct {
    const Routines *routines;
    const Loops *loops;       // needed only for ROLLUP_LOOP
    const bool *chosen_sites; // NULL for all
} RollupScope;

// RollupRow, most blamed first, then most executed.
GArray *rollup_new(const Report *report, RollupKind kind, RollupScope scope);

// The key of the line's row that the site is added to.
uint64_t rollup_line_key(const Profile *profile, const Routines *routines, SiteId site);

static inline bool rollup_has_work(RollupKind kind)
{
    return kind != ROLLUP_THREAD && kind != ROLLUP_CAUSE;
}

// "line": it is the value of --by and appears in JSON.
const char *rollup_kind_id(RollupKind kind);
