// One memory mapping of a process, as a sampler or a perf.data file reports it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end; // runtime addresses
    uint64_t file_offset;
    const char *path;     // as the kernel gives it: also "", "//anon", "[vdso]", "/x (deleted)"
    const char *build_id; // lower-case hex, or NULL if unknown
    uint64_t inode;       // 0 if unknown
    bool readable, writable, executable, shared;
} Mapping;
