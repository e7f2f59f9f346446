// A well-known mechanism behind a cost, with a usual fix.
//
// A cause says what the core waited for, such as a cache miss. A pattern says what the program does
// to bring that about, such as following a linked list. Most findings have none.
#pragma once

typedef enum {
    PATTERN_NONE,
    PATTERN_SPARSE_STRUCT,
    PATTERN_POINTER_CHASE,
    PATTERN_SET_CONFLICT,
    PATTERN_FALSE_SHARING,
    PATTERN_LOCK_CONTENTION,
    PATTERN_SPIN_WAIT,
    PATTERN_FALSE_DEPENDENCY,
    PATTERN_ALIAS_RELOAD,
    PATTERN_REPEATED_COUNTER,
    PATTERN_LIBRARY_CALL,
    PATTERN_TLS_LOOKUP,
    PATTERN_ALLOCATION,
    PATTERN_SMALL_IO,
    PATTERN_CLOCK_READ,
    PATTERN_VM_EXIT,
    PATTERN_STORE_BYPASS_OFF,
    PATTERN_COUNT,
} Pattern;

// These give NULL for PATTERN_NONE.
const char *pattern_id(Pattern pattern);    // "pointer-chase": it appears in JSON and never changes
const char *pattern_title(Pattern pattern); // "pointer chasing"
