// Finds which lock each line of own code takes or releases, so that all the time spent on one
// contended lock can be one hotspot.
//
// Samples carry no data addresses, so this comes from the trace windows: the address of each locked
// instruction inside a locking function, with the own line that had called it.
#pragma once

#include "analysis/hotspots/charge.h"
#include "analysis/state/analysis.h"

typedef struct {
    uint64_t key;         // for its hotspot; no line or function has the same
    const char *variable; // the global that holds it, or NULL
} Lock;

typedef struct Locks Locks;

// It reads the windows only when it is first asked about a locking function.
Locks *locks_new(const Analysis *analysis, const Activity *activities);
void locks_free(Locks *locks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locks, locks_free)

// NULL unless the charge is for a locking function, its line was seen to use just one lock, and
// several threads were seen to use that lock.
const Lock *locks_find(Locks *locks, const HotspotCharge *charge);
