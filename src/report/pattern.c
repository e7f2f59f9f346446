#include "report/pattern.h"

static const struct {
    const char *id, *title;
} patterns[PATTERN_COUNT] = {
    [PATTERN_SPARSE_STRUCT] = { "sparse-struct", "mostly unused cache lines" },
    [PATTERN_POINTER_CHASE] = { "pointer-chase", "pointer chasing" },
    [PATTERN_SET_CONFLICT] = { "set-conflict", "cache set conflict" },
    [PATTERN_FALSE_SHARING] = { "false-sharing", "false sharing" },
    [PATTERN_LOCK_CONTENTION] = { "lock-contention", "contended lock" },
    [PATTERN_SPIN_WAIT] = { "spin-wait", "spinning while waiting" },
    [PATTERN_FALSE_DEPENDENCY] = { "false-dependency", "false dependency" },
    [PATTERN_ALIAS_RELOAD] = { "alias-reload", "reloads forced by aliasing" },
    [PATTERN_REPEATED_COUNTER] = { "repeated-counter", "updating one element repeatedly" },
    [PATTERN_LIBRARY_CALL] = { "library-call", "calls to a small function" },
    [PATTERN_TLS_LOOKUP] = { "tls-lookup", "looking up thread-local storage" },
    [PATTERN_ALLOCATION] = { "allocation", "allocating and freeing memory" },
    [PATTERN_SMALL_IO] = { "small-io", "small reads or writes" },
    [PATTERN_CLOCK_READ] = { "clock-read", "reading the clock" },
    [PATTERN_VM_EXIT] = { "vm-exit", "trap to the hypervisor" },
    [PATTERN_STORE_BYPASS_OFF] = { "store-bypass-off", "store bypass disabled" },
};

const char *pattern_id(Pattern pattern)
{
    return patterns[pattern].id;
}

const char *pattern_title(Pattern pattern)
{
    return patterns[pattern].title;
}
