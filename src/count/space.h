// One address space of a counted program, from a fork or exec to the next exec or the end: its
// fragments, the links between them, and the way from their counters to the Profile.
#pragma once

#include "arch/x86/count/fragment.h"
#include "capture/capture.h"
#include "count/memory.h"
#include "count/pages.h"

// Each begins where the one before it ends: at the address in `watched`.
typedef enum {
    PHASE_LOADING,  // until the executable's entry point
    PHASE_ENTERED,  // until its first call, which names main()
    PHASE_STARTING, // until main()
    PHASE_RUNNING,  // until exit()
    PHASE_EXITING,
} Phase;

// What unskid knows of a step and an exit, beyond their translation.
typedef struct {
    SiteId site; // NO_ID until it is needed
    bool library;
} StepNote;

typedef struct {
    uint64_t harvested;   // the part of its counter that is in the Profile
    uint32_t same_target; // the previous exit with that target, or NO_ID
    bool listed;          // in `arrivals`
} ExitNote;

typedef struct {
    Profile *profile;
    Capture *capture;
    pid_t pid; // by which the Capture knows it
    unsigned guest_count;
    CountMemory *memory;
    CodePages *pages;
    Phase phase;
    uint64_t watched;            // no thread reaches this address without calling for unskid
    uint64_t stale_addr;         // of the fragment that was retired last
    GHashTable *periodic_timers; // for count/timers.h

    GArray *fragments;    // CountFragment, retired ones too
    GArray *step_notes;   // StepNote
    GArray *exit_notes;   // ExitNote
    GHashTable *current;  // from an address to its fragment's number + 1
    GHashTable *arrivals; // from an address to the latest exit + 1 that has it as target
} CountSpace;

// As count_memory_new().
CountSpace *count_space_new(Profile *profile, Capture *capture, pid_t pid, const CountSpace *parent,
                            GError **error);
void count_space_free(CountSpace *space);

// Brings the mappings up to date. With an address, also if they show no code there.
void count_space_refresh(CountSpace *space, pid_t tid, uint64_t runtime_addr);
// Finds or makes the translation of an address, for a stopped thread.
FragmentResult count_space_translate(CountSpace *space, pid_t tid, uint64_t runtime_addr,
                                     bool findable, uint32_t *code_addr);
// Makes a direct exit go straight to its target, whenever that has a translation.
void count_space_link(CountSpace *space, uint32_t exit);
// No thread will enter the fragment again. Those that are in it finish it.
void count_space_retire(CountSpace *space, uint32_t number);
void count_space_retire_at(CountSpace *space, uint64_t runtime_addr);
// Retires all that depends on the range.
void count_space_forget(CountSpace *space, uint64_t start, uint64_t end);

static inline CountCode *count_space_code(const CountSpace *space)
{
    return &space->memory->code;
}
