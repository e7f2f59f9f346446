// A snapshot: a stopped thread's registers with a copy of its process's memory, from which its
// code can run on after the process has gone. The target is only read.
#pragma once

#include "sandbox/placement.h"
#include "sandbox/replay/input.h"
#include "target/thread_state.h"

#include <time.h>

// Snapshots of one process share the pages that did not change between them.
typedef struct {
    uint32_t references;
    uint8_t bytes[4096];
} KeptPage;

typedef struct {
    uint64_t runtime_addr;
    KeptPage *page;
} PageEntry;

typedef struct {
    uint64_t used_bytes, limit_bytes; // of all the snapshots that count against it
} PageBudget;

#define SNAPSHOT_CLOCKS 16 // the kernel's MAX_CLOCKS

typedef struct {
    ThreadState state;
    struct timespec clocks[SNAPSHOT_CLOCKS]; // by clockid_t, when it was taken; 0 for CPU time
    Placement placement;
    Maps *maps;
    bool *whole;     // by mapping: those of its pages that have no entry hold zeros
    GArray *entries; // PageEntry, by address
    bool cut_short;  // time or the budget ran out, so the largest mappings are incomplete
    GArray *inputs;  // InputFile
    PageBudget *budget;
} Snapshot;

// Stops copying at the deadline. `previous` may be NULL. The budget must outlive the snapshot.
Snapshot *snapshot_take(const ThreadState *state, const Snapshot *previous, PageBudget *budget,
                        uint64_t deadline_ns, GError **error);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

// The index of the first entry that ends above the address.
size_t snapshot_seek(const Snapshot *snapshot, uint64_t runtime_addr);
// Returns how many bytes there are from that address on, up to `size`.
size_t snapshot_read(const Snapshot *snapshot, uint64_t runtime_addr, uint8_t *bytes, size_t size);

static inline const PageEntry *snapshot_entry(const Snapshot *snapshot, size_t index)
{
    return &g_array_index(snapshot->entries, PageEntry, index);
}
