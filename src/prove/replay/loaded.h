// One snapshot made ready for experiments: its replay, a stream, and a native run of where the
// unchanged code spends its time.
#pragma once

#include "profile/profile.h"
#include "sandbox/replay/replay.h"

#define LOADED_STREAM_BYTES (UINT64_C(32) << 20)

// Instructions of one object, as the set of their ELF addresses.
typedef GHashTable Scope;

typedef struct {
    Replay *replay;
    uint64_t stream_end; // the guard page
    uint64_t bulk_addr;
    ReplayRun native; // how far the unchanged code gets, and how it ends
    GArray *samples;  // of the native run
} LoadedSnapshot;

LoadedSnapshot *loaded_new(const Snapshot *snapshot, GError **error);
void loaded_free(LoadedSnapshot *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoadedSnapshot, loaded_free)

// Gives what must be added to the site's ELF address. False if the process does not have its code.
bool loaded_locate(const Snapshot *snapshot, const Profile *profile, SiteId site, uint64_t *bias);
// Samples the unchanged code until there are enough samples for loaded_share() to be precise.
void loaded_sample_fully(LoadedSnapshot *loaded);
// The share of the snapshot's first `span_ns` that it spends in the scope, and its standard error.
double loaded_share(const LoadedSnapshot *loaded, Scope *scope, uint64_t bias, uint64_t span_ns,
                    double *error);
// Why a run that was to go on did not.
ExperimentProblem loaded_ending(const LoadedSnapshot *loaded, const ReplayRun *run);

static inline bool scope_has(Scope *scope, uint64_t elf_addr)
{
    return g_hash_table_contains(scope, GSIZE_TO_POINTER(elf_addr));
}
