// Runs a stopped thread's code in a sandbox, feeding it memory and translations until it ends.
#pragma once

#include "sandbox/window/code_cache.h"
#include "sandbox/window/window.h"

typedef struct {
    Sandbox *sandbox;
    Mirror *mirror; // already begun
    CodeCache *cache;

    // The outcome.
    WindowEnd end;
    char *reason;   // for WINDOW_FAULT and WINDOW_UNTRANSLATABLE; the caller frees it
    bool cut_short; // it ended inside a block, for want of memory or time
    bool busy;      // its time is up, and it has yet to answer
    bool too_late;  // it needed the thread to be stopped for longer
} SandboxRun;

// Returns by the deadline, and reads nothing of the target after that. With `goes_on`, the sandbox
// is then left running, for sandbox_run_go_on().
void sandbox_run_run(SandboxRun *run, const ThreadState *state, uint32_t max_steps,
                     uint64_t deadline_ns, bool goes_on);
// Serves a sandbox that was left running, now that the thread has resumed.
void sandbox_run_go_on(SandboxRun *run, uint64_t deadline_ns);
// Waits for a sandbox that was left busy.
void sandbox_run_settle(SandboxRun *run);
