#include "prove/replay/snapshot_store.h"

#include "base/clock.h"

#define MOST_SNAPSHOTS 48                  // about as many as a long run has trace windows
#define FIRST_INTERVAL_NS (50 * NS_PER_MS) // so that replays of neighbours do not overlap

SnapshotStore *snapshot_store_new(uint64_t limit_bytes, uint64_t pause_limit_ns)
{
    SnapshotStore *snapshots = g_new(SnapshotStore, 1);

    *snapshots = (SnapshotStore){
        .kept = g_ptr_array_new_with_free_func((GDestroyNotify)snapshot_free),
        .budget.limit_bytes = limit_bytes,
        .pause_limit_ns = pause_limit_ns,
        .interval_ns = FIRST_INTERVAL_NS,
    };
    return snapshots;
}

void snapshot_store_free(SnapshotStore *snapshots)
{
    g_ptr_array_unref(snapshots->kept);
    g_clear_error(&snapshots->failure);
    g_free(snapshots);
}

static const Snapshot *latest_of(const SnapshotStore *snapshots, pid_t pid)
{
    for (guint i = snapshots->kept->len; i--;) {
        const Snapshot *snapshot = snapshots->kept->pdata[i];

        if (snapshot->state.pid == pid)
            return snapshot;
    }
    return NULL;
}

// The next snapshot may share no page with the last.
static bool is_full(const SnapshotStore *snapshots, pid_t pid)
{
    const Snapshot *latest = latest_of(snapshots, pid);
    uint64_t next_bytes = latest ? latest->entries->len * sizeof(KeptPage) : 0;

    return snapshots->kept->len >= MOST_SNAPSHOTS ||
           snapshots->budget.used_bytes + next_bytes > snapshots->budget.limit_bytes;
}

// Drops every other one, never the latest unless it is alone, and halves the rate to match.
static void thin_out(SnapshotStore *snapshots)
{
    for (int i = MAX((int)snapshots->kept->len - 2, 0); i >= 0; i -= 2)
        g_ptr_array_remove_index(snapshots->kept, (guint)i);
    snapshots->interval_ns *= 2;
}

uint64_t snapshot_store_offer(SnapshotStore *snapshots, const ThreadState *state)
{
    uint64_t now_ns = clock_now_ns();

    if (now_ns < snapshots->due_ns)
        return 0;
    while (snapshots->kept->len && is_full(snapshots, state->pid))
        thin_out(snapshots);
    Snapshot *snapshot = snapshot_take(state, latest_of(snapshots, state->pid), &snapshots->budget,
                                       now_ns + snapshots->pause_limit_ns,
                                       snapshots->failure ? NULL : &snapshots->failure);

    if (snapshot)
        g_ptr_array_add(snapshots->kept, snapshot);
    uint64_t end_ns = clock_now_ns();

    snapshots->due_ns = end_ns + snapshots->interval_ns;
    return end_ns - now_ns;
}
