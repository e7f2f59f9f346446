// What follows from a counted run: the work of each instruction and loop, the ledger, and, where
// the same program was also sampled, the time of one execution.
#pragma once

#include "flow/loops.h"
#include "report/report.h"
#include "report/work.h"

// Memory that a loop was seen to touch in trace windows.
typedef struct {
    RegionKind kind;
    const char *name; // or NULL
    uint64_t bytes;   // the size of the largest such region
    uint64_t loads, stores;
} Touched;

// Its figures include its nested loops, but not the functions that it calls.
typedef struct {
    uint64_t entries, iterations;
    Work work;
    double share;
    uint64_t own_instructions; // without its nested loops, start-up and exit
    double own_share;
    GArray *touched; // Touched, most accessed first; NULL if no window ran the loop
} CountedLoop;

typedef struct {
    LoopId loop;  // a hot loop, without the nested loops that have rows; or NO_ID, and then
    RunPart part; // all of this part that is in no such row
    Work work;
} LedgerRow;

typedef struct Counted {
    Work *of_site;
    Work total;
    Routines *routines;
    Loops *loops;
    CountedLoop *of_loop;
    GArray *hot_loops;     // LoopId, hottest first: by blame if there are samples
    GArray *ledger;        // LedgerRow: they add up to `total`
    GPtrArray *reconciled; // Reconciled *, one for each Observation
    double ns, cycles;     // what a share of 1 stands for; NAN if unknown
} Counted;

void counted_free(Counted *counted);

// Whether reports can give this kind of work for parts of the run, and not only in total.
bool counted_knows(const Report *report, WorkKind kind);
// `total` is `ns` or `cycles`. NAN if that is unknown, or without blame or executions.
double counted_each(double total, double share, uint64_t executions);
// Instructions for each cycle, or NAN.
double counted_ipc(const Counted *counted, const CountedLoop *loop);

// A report with counts and no samples.
static inline bool report_only_counts(const Report *report)
{
    return report->counted && !report->tallies->len;
}
