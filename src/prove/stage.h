// One snapshot made ready for experiments: its replay, a stream, and a survey of where the
// unchanged code spends its time.
#pragma once

#include "profile/profile.h"
#include "sandbox/replay/replay.h"

#define STAGE_STREAM_BYTES (UINT64_C(32) << 20)
#define STAGE_CUT_SHORT \
    "the program's memory could not be copied within the pause limit and --prove-memory"

// Instructions of one object, as the set of their ELF addresses.
typedef GHashTable Scope;

typedef struct {
    Replay *replay;
    uint64_t stream_end; // the guard page
    uint64_t bulk_addr;
    ReplayRun native; // how far the unchanged code gets, and how it ends
    GArray *samples;  // of the survey
} Stage;

Stage *stage_new(const Snapshot *window, GError **error);
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

// Gives what must be added to the site's ELF address. False if the process does not have its code.
bool stage_locate(const Snapshot *window, const Profile *profile, SiteId site, uint64_t *bias);
// Samples the unchanged code until there are enough samples for stage_share() to be precise.
void stage_survey_fully(Stage *stage);
// The share of the window's first `span_ns` that it spends in the scope, and its standard error.
double stage_share(const Stage *stage, Scope *scope, uint64_t bias, uint64_t span_ns,
                   double *error);
// Why a run that was to go on did not, as a clause.
const char *stage_ending(const Stage *stage, const ReplayRun *run);

static inline bool scope_has(Scope *scope, uint64_t elf_addr)
{
    return g_hash_table_contains(scope, GSIZE_TO_POINTER(elf_addr));
}
