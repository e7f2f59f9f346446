// An amount of executed code, in the units that hardware counters use.
#pragma once

#include "profile/profile.h"

typedef enum {
    WORK_INSTRUCTIONS,
    WORK_LOADS,
    WORK_STORES,
    WORK_BRANCHES,
    WORK_TAKEN,
    WORK_FAULTS,
    WORK_SYSCALLS,
    WORK_SHOWN, // those above are in reports; those below only explain hardware counts
    WORK_CONDITIONALS = WORK_SHOWN,
    WORK_UPDATES,      // executions that both load and store
    WORK_BULK,         // executions of rep string instructions, gathers and scatters
    WORK_STORE_FAULTS, // faults of instructions that store
    WORK_COUNT,
} WorkKind;

typedef struct {
    uint64_t of[WORK_COUNT];
} Work;

Work work_of_count(const Profile *profile, const Count *count);
void work_add(Work *sum, const Work *more);

// For the kinds that are shown. An id appears in JSON and CSV, and never changes.
const char *work_id(WorkKind kind);
const char *work_title(WorkKind kind);
