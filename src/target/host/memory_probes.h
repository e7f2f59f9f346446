// Measures the host's caches and memory for calibrate_host().
//
// An `arena` is PROBE_ARENA_BYTES of scratch memory, on huge pages if the host gives them, so that
// page walks stay out of the figures. The machine's clock must have been measured already.
#pragma once

#include "profile/machine.h"

enum { PROBE_ARENA_BYTES = 16 << 20 };

// The sizes that the kernel gives.
void probe_cache_sizes(Machine *machine);
// The latency of each level, the cost of sweeps, and how many misses can overlap.
void probe_cache_levels(Machine *machine, char *arena);
// How much data stays in the last level. It needs the latencies.
void probe_usable_l3(Machine *machine, char *arena);
