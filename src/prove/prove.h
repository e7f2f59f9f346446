// Measures what fixing the leading hotspots would save, by experiments on snapshots.
//
//     snapshots = prove_snapshot_store_new(&options, attached);
//     snapshot_store_offer(snapshots, &state);                    // whenever a thread is stopped
//     prove_run(snapshots, &options, profile, capture, progress); // once the profile is complete
#pragma once

#include "base/clock.h"
#include "base/progress.h"
#include "capture/capture.h"
#include "prove/replay/snapshot_store.h"

#define PROVE_DEFAULT_NS (30 * NS_PER_S)
#define PROVE_DEFAULT_MEGABYTES 2000

typedef struct {
    bool leading;          // test the leading hotspots
    char **locations;      // and these; may be NULL
    uint64_t time_ns;      // for all experiments
    uint64_t memory_bytes; // for the kept snapshots
} ProveOptions;

// NULL if the options ask for no experiment. An attached program gets shorter pauses.
SnapshotStore *prove_snapshot_store_new(const ProveOptions *options, bool attached);
// Adds the results to the profile. Whatever goes wrong becomes a result's reason, or a warning.
void prove_run(const SnapshotStore *snapshots, const ProveOptions *options, Profile *profile,
               Capture *capture, Progress *progress);
