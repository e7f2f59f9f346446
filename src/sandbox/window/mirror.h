// The part of a target's memory that has been copied into a sandbox's pool.
//
// The target is only ever read, so the sandbox's copy is private even of a MAP_SHARED mapping.
#pragma once

#include "sandbox/sandbox.h"

typedef struct Mirror Mirror;

typedef enum {
    MIRROR_COPIED,
    MIRROR_FULL,       // the limit is reached
    MIRROR_TOO_LATE,   // the resumed thread has got there first, and changed or unmapped the page
    MIRROR_UNMAPPED,   // the program would fault there too
    MIRROR_FORBIDDEN,  // likewise, by the mapping's protection
    MIRROR_UNREADABLE, // it is mapped, but closed to other processes: a device, for one
} MirrorResult;

Mirror *mirror_new(uint8_t *pool);
void mirror_free(Mirror *mirror);

// Starts an empty copy of the thread's memory. Takes over `maps`.
void mirror_begin(Mirror *mirror, pid_t tid, Maps *maps, uint64_t limit_bytes);
// For a thread that will resume before the window ends, and whose maps were read before it stopped.
// Call it while the thread is stopped: it saves the writable pages that recent windows used.
void mirror_save_hot_pages(Mirror *mirror);
// The thread has resumed, and is making the stores that the sandbox has yet to make. From now on a
// page that was not saved is copied read-only, since one that the window writes is already ahead.
void mirror_note_resumed(Mirror *mirror);
// Allocates the pages that the next copy is likely to need, which is much of the cost of copying.
void mirror_warm_up(Mirror *mirror);

// Copies the page that the sandbox faulted on, and more if the access looks sequential. With
// MIRROR_COPIED, `request` maps them.
MirrorResult mirror_copy(Mirror *mirror, uint64_t runtime_addr, StubRequest *request);
// Reads executable memory as the sandbox would see it, and returns how many bytes there are.
size_t mirror_read_code(const Mirror *mirror, uint64_t runtime_addr, uint8_t *bytes, size_t size);

// These do not read the target.
uint64_t mirror_copied_bytes(const Mirror *mirror);
uint32_t mirror_checksum(const Mirror *mirror);
// Whether any of these bytes has a copy that now differs.
bool mirror_differs(const Mirror *mirror, uint64_t runtime_addr, const uint8_t *bytes, size_t size);
