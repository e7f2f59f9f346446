// Sets what `perf stat` observed beside the exact counts, and accounts for the difference.
#pragma once

#include "report/work.h"

typedef enum {
    BASIS_MEASURED,  // by a counter, in another run
    BASIS_ESTIMATED, // a range that follows from the counts
    BASIS_UNSIZED,   // it is known to contribute; the remainder holds it
} Basis;

// One known source of the difference.
typedef struct {
    Basis basis;
    double low, high;
    char *text; // no capital and no full stop
} Source;

typedef struct {
    const Observation *observation;
    const char *meaning; // "loads"; NULL if it has no exact counterpart
    const char *problem; // why it is not compared, or NULL; then the rest is empty
    uint64_t exact;      // in user mode: 0 for an event that counts only the kernel
    double difference;   // observed - exact
    GArray *sources;     // Source
    double remainder_low, remainder_high;
    char *command; // a `perf stat` command that would divide the remainder, or NULL
} Reconciled;

// Reconciled *, one for each of the Profile's observations.
GPtrArray *reconcile_all(const Profile *profile, const Work *total);

// "estimated": it appears in JSON and never changes.
const char *basis_id(Basis basis);
