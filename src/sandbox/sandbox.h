// The sandbox process: an empty address space in which a target's code can run and harm nothing.
//
// It has the target's user but no capabilities, groups or terminal, and may only talk to unskid
// and map the pool. It dies with the thread that started it.
#pragma once

#include "sandbox/placement.h"
#include "sandbox/protocol.h"
#include "target/thread_state.h"

#define SANDBOX_POOL_BYTES (UINT64_C(96) << 20)

typedef struct {
    Placement placement;
    bool replays;
    pid_t pid;
    // unskid's views of the memory that the two share.
    StubShared *shared;
    StubCode *code;
    uint8_t *pool; // pages that the sandbox can map at the target's addresses
    int socket, pidfd;
} Sandbox;

typedef enum { SANDBOX_REPLIED, SANDBOX_BUSY, SANDBOX_GONE } SandboxAnswer;

Sandbox *sandbox_start(const Placement *placement, GError **error);
// One that runs code untranslated, and maps memory of its own in place of the pool. On a hybrid CPU
// it keeps to the kind of core that calibration measures.
Sandbox *sandbox_start_for_replays(const Placement *placement, GError **error);
// Kills the process.
void sandbox_free(Sandbox *sandbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sandbox, sandbox_free)

// Sets the registers that it will start from.
void sandbox_load_state(Sandbox *sandbox, const ThreadState *state);
// Never blocks. A failure shows in the next sandbox_receive().
void sandbox_send(Sandbox *sandbox, StubRequest request);
// Waits until clock_now_ns() reaches the deadline.
SandboxAnswer sandbox_receive(Sandbox *sandbox, uint64_t deadline_ns, StubReply *reply);
// Waits for a reply that is due soon. If none comes, the sandbox is of no more use, and not idle.
bool sandbox_await(Sandbox *sandbox, StubReply *reply);
// Whether it is alive and has nothing more to say.
bool sandbox_is_idle(Sandbox *sandbox);
