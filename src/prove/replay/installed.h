// A patch installed in a loaded snapshot, with a copy of its code for each pass.
#pragma once

#include "arch/x86/variant/patch.h"
#include "prove/replay/loaded.h"

#define INSTALLED_MAX_COPIES 5
#define INSTALLED_CODE_BYTES UINT64_C(0x100000) // the rest of its arena is free

typedef struct {
    LoadedSnapshot *loaded;
    Patch *patch;
    uint64_t arena_addr;
    size_t copy_count;
    Pass passes[INSTALLED_MAX_COPIES];
    PatchCopy *copies[INSTALLED_MAX_COPIES];
    ExperimentProblem problem; // why it cannot run
} InstalledPatch;

typedef struct {
    size_t copy;
    uint64_t executions; // of the changed instructions, after which it stops
    // For a slice of a longer run: so many of those executions are left for later slices, which
    // have RUN_CONTINUE and take turns between the last two copies. Their records fill whole pages.
    uint64_t left;
    uint64_t warm_bytes; // of its last records, to bring into cache first
    uint64_t limit_ns, sample_ns;
    uint32_t flags;

    ReplayRun outcome; // its registers are the program's own if it is `complete`
    bool complete;     // it stopped where it was meant to
    uint64_t begun;    // for PASS_COUNT: the executions that it reached
} PatchRun;

// It needs two passes or more. The loaded snapshot and the patch must outlive the installed patch.
InstalledPatch *installed_new(LoadedSnapshot *loaded, Patch *patch, const Pass *passes,
                              size_t count);
// Puts the program's own code back.
void installed_free(InstalledPatch *installed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InstalledPatch, installed_free)

// Performs the runs back to back, with nothing else between them. False if it has a `problem`.
bool installed_run(InstalledPatch *installed, PatchRun *runs, size_t count);
// The program's address for one of the samples of a run of the last installed_run().
uint64_t installed_sample(const InstalledPatch *installed, const PatchRun *run, uint32_t index);
