// A snapshot brought back to life in a sandbox, where its code runs natively and can be rewound.
//
// A run ends at a fault, at its time limit, or at a system call, of which none is ever made. Once
// the sandbox has failed, `failure` is set and every call does nothing.
#pragma once

#include "sandbox/replay/registers.h"
#include "sandbox/replay/snapshot.h"
#include "sandbox/replay_protocol.h"
#include "sandbox/sandbox.h"

// Memory for added code: so much that is writable, and then so much that is executable.
#define REPLAY_ARENA_DATA_BYTES UINT64_C(0x10000)
#define REPLAY_ARENA_CODE_BYTES UINT64_C(0x180000)

typedef struct {
    const Snapshot *snapshot;
    Sandbox *sandbox;
    ReplayShared *shared; // fill in its runs, pokes, access log and peek_addr directly
    StubRegisters start;  // of every run
    uint64_t least_probe_ticks;
    bool was_calm; // the last runs had the core to themselves, as far as that ever happens
    GError *failure;
} Replay;

// The snapshot must outlive it.
Replay *replay_new(const Snapshot *snapshot, GError **error);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

// Maps writable zeros, which are never rewound.
void replay_map(Replay *replay, uint64_t runtime_addr, uint64_t size, bool huge_pages);
// Maps a fresh arena that a 32-bit jump from `code_addr` can reach; 0 if there is no room.
uint64_t replay_map_arena(Replay *replay, uint64_t code_addr);
// Lets pokes and replay_write() change the code there.
void replay_unlock_code(Replay *replay, uint64_t runtime_addr, uint64_t size);
void replay_write(Replay *replay, uint64_t runtime_addr, const uint8_t *bytes, size_t size);

// Performs the first so many of `shared->runs`, and copies them with their outcomes to `results`.
// Their samples are then within `shared->samples`.
bool replay_run(Replay *replay, size_t count, ReplayRun *results);
// Spares later runs from rewinding what only earlier ones wrote.
void replay_reset(Replay *replay);
// Makes the last run's end the start of later ones, with these registers. There is no way back.
void replay_advance(Replay *replay, const StubRegisters *registers);
