// What one variant gained in one snapshot, and what several such readings say of the whole run.
//
// Snapshots are too few to stand for a run by themselves. So a gain is taken as a part of the time
// that the snapshot spent in a scope around the instruction, and the run's own samples say how much
// of the run was spent there.
#pragma once

#include "sandbox/replay_protocol.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// Fractions of the snapshot's time, with their standard errors.
typedef struct {
    double gain, gain_error;
    double cold_gain;   // with the instruction's cache lines evicted first; else equal to `gain`
    double hidden_gain; // how much more a real fix might gain
    double scope, scope_error;
    uint64_t executions;
    bool too_tight; // the patch's own work may set the pace, so a small gain means nothing
} Reading;

typedef struct {
    double low, high;
} Saving;

// The times of one stretch, in any unit.
typedef struct {
    double cold;           // patched code that meets it for the first time
    double patched, plain; // its linear trace, with the patch's own instructions and without
    double plain_in_scope;
    double pruned; // the plain trace without a line's work
    double spared; // the most that predicted code in the scope takes beyond its linear trace
} StretchTiming;

// `timings` holds one StretchTiming or more, and `scope` is the part of the cold copies' time spent
// there.
Reading reading_of_stretches(const GArray *timings, double scope);
// The same for pruned traces. Of the stalls in the scope, which no linear trace has, the work is
// taken to cause `work_part`.
Reading reading_of_pruning(const GArray *timings, double scope, double work_part);
// Where the real run had the lines that a replay touches. Repeating the replay keeps them cached.
typedef enum { CACHE_UNKNOWN, CACHE_WARM, CACHE_COLD } CacheState;

// The sizes are those of the last-level cache and of all the program's memory.
CacheState reading_cache_state(ReplayLines lines, double cache_bytes, double memory_bytes);
// The reading with its gain after eviction in the place of the other.
Reading reading_when_cold(Reading reading);
// `readings` holds one Reading or more. The result spans two standard errors either way.
Saving reading_extrapolate(const GArray *readings, double run_scope, double run_scope_error);
// Adds the error that comes from a variant not being the real fix.
Saving reading_widen(Saving saving);
