// Keeps snapshots, spread evenly over a run of unknown length and within a cap on memory.
#pragma once

#include "sandbox/replay/snapshot.h"

typedef struct {
    GPtrArray *kept; // Snapshot *, oldest first
    PageBudget budget;
    uint64_t pause_limit_ns;
    uint64_t interval_ns, due_ns;
    GError *failure; // the first
} SnapshotStore;

SnapshotStore *snapshot_store_new(uint64_t limit_bytes, uint64_t pause_limit_ns);
void snapshot_store_free(SnapshotStore *snapshots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotStore, snapshot_store_free)

// Takes a snapshot if one is due. The thread must be stopped, outside any system call.
// Returns how long that took.
uint64_t snapshot_store_offer(SnapshotStore *snapshots, const ThreadState *state);
