// A patch installed in a stage, with a copy of its code for each pass.
#pragma once

#include "arch/x86/variant/patch.h"
#include "prove/stage.h"

#define RIG_MAX_COPIES 5
#define RIG_CODE_BYTES UINT64_C(0x100000) // the rest of its arena is free
#define RIG_STOPPED "the sandbox stopped working"

typedef struct {
    Stage *stage;
    Patch *patch;
    uint64_t arena_addr;
    size_t copy_count;
    Pass passes[RIG_MAX_COPIES];
    PatchCopy *copies[RIG_MAX_COPIES];
    const char *problem; // a clause that says why it cannot run, else NULL
} Rig;

typedef struct {
    size_t copy;
    uint64_t executions; // of the changed instructions, after which it stops
    // For a leg of a longer run: so many of those executions are left for later legs, which have
    // RUN_CONTINUE and take turns between the last two copies. Their records fill whole pages.
    uint64_t left;
    uint64_t warm_bytes; // of its last records, to bring into cache first
    uint64_t limit_ns, sample_ns;
    uint32_t flags;

    ReplayRun outcome; // its registers are the program's own if it is `complete`
    bool complete;     // it stopped where it was meant to
    uint64_t begun;    // for PASS_COUNT: the executions that it reached
} RigRun;

// It needs two passes or more. The stage and the patch must outlive the rig.
Rig *rig_new(Stage *stage, Patch *patch, const Pass *passes, size_t count);
// Puts the program's own code back.
void rig_free(Rig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

// Performs the runs back to back, with nothing else between them. False if it has a `problem`.
bool rig_run(Rig *rig, RigRun *runs, size_t count);
// The program's address for one of the samples of a run of the last rig_run().
uint64_t rig_sample(const Rig *rig, const RigRun *run, uint32_t index);
