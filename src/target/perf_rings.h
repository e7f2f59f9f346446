// perf events that follow a process's threads and children, and the ring buffers that they fill.
//
// The kernel gives an inherited event a ring only if it is tied to one CPU. So each event is opened
// once for each thread and online CPU, and all those of a CPU share its ring.
#pragma once

#include "perf/spec.h"
#include "target/host/facts.h"

typedef struct PerfRings PerfRings;

PerfRings *perf_rings_new(const HostFacts *host);
void perf_rings_free(PerfRings *rings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfRings, perf_rings_free)

// Opens the event on a thread, unless that has ended. Appends the kernel's ids for it (uint64_t) to
// `ids`, which may be NULL.
bool perf_rings_open(PerfRings *rings, const PerfSpec *spec, pid_t tid, GArray *ids,
                     GError **error);
// Call once all events are open. Gives all rings the largest size that fits in the user's allowance
// of locked memory, and returns it, or 0. `most_bytes` is a power of two.
size_t perf_rings_map(PerfRings *rings, size_t least_bytes, size_t most_bytes, GError **error);
// Closes the event of the last perf_rings_open(), which must not have been the first.
void perf_rings_close_last(PerfRings *rings);
// Appends whole records from each ring, and gives their room back to the kernel.
void perf_rings_take(PerfRings *rings, GByteArray *records);
// The same for one ring.
void perf_ring_take(struct perf_event_mmap_page *ring, GByteArray *records);

// The event's attributes on one CPU. False if it is not to be opened there.
bool perf_attr_on_cpu(const PerfSpec *spec, const HostFacts *host, size_t cpu,
                      struct perf_event_attr *attr);
