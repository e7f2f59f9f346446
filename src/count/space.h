// One address space of a counted program, from a fork or exec to the next exec or the end: its
// code, its counters, and the way from those to the Profile.
#pragma once

#include "capture/capture.h"
#include "count/cache.h"
#include "count/memory.h"

// Each begins where the one before it ends: at the address in `watched`.
typedef enum {
    PHASE_LOADING,  // until the executable's entry point
    PHASE_ENTERED,  // until its first call, which names main()
    PHASE_STARTING, // until main()
    PHASE_RUNNING,  // until exit()
    PHASE_EXITING,
} Phase;

typedef struct {
    Profile *profile;
    Capture *capture;
    GHashTable *pool; // for count/sharing.h
    pid_t pid;        // by which the Capture knows it
    unsigned guest_count;
    CountMemory *memory;
    CodePages *pages;
    CountCache *cache;
    uint64_t generation; // grows whenever the cache may stop fitting a child forked earlier
    GError *failure;     // why it cannot be counted any further, or NULL
    GArray *harvested;   // uint64_t: the part of each exit's counter that is in the Profile
    GArray *reviewed;    // uint64_t: how often each fragment had run at the last review of paths
    Phase phase;
    uint64_t watched;            // a boundary of the cache
    GHashTable *periodic_timers; // for count/timers.h
} CountSpace;

// `start` has the first four members, and its `pid` is the only thread of a stopped process that
// has just begun. After a fork, pass the parent's space and its `generation` before the fork; after
// an exec, NULL. Where this fails because the thread is being killed, it sets no error.
CountSpace *count_space_new(CountSpace start, const CountSpace *parent, uint64_t generation,
                            GError **error);
void count_space_free(CountSpace *space);

// Below, `tid` is a stopped thread of the space.

// Brings the mappings up to date. With an address, also if they show no code there.
void count_space_refresh(CountSpace *space, pid_t tid, uint64_t runtime_addr);
// Finds or makes the translation of an address.
FragmentResult count_space_translate(CountSpace *space, pid_t tid, uint64_t runtime_addr,
                                     bool findable, uint32_t *code_addr);
// Harvests the fragment and retires it. The cache must be private.
void count_space_retire(CountSpace *space, uint32_t number);
// The same for all that depends on the range.
void count_space_forget(CountSpace *space, uint64_t start, uint64_t end);
// Whether any of the range is memory that counting has added.
bool count_space_overlaps_ours(const CountSpace *space, uint64_t start, uint64_t end);
Injection count_space_inject(const CountSpace *space, pid_t tid);

static inline CountCode *count_space_code(const CountSpace *space)
{
    return &space->cache->code;
}
