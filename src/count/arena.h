// The memory that holds translated code. unskid writes it; the program can only run it.
//
// Each function makes a stopped thread map it, and returns false with errno set if that fails.
#pragma once

#include "count/inject.h"

typedef struct {
    int fd;
    uint8_t *bytes;
    uint32_t runtime_addr;
} Arena;

// For a process that has just made an exec: where it should have its arena.
uint32_t arena_choose_addr(Injection *injection);
// Makes a zeroed one, which the process has not mapped yet. Finish with arena_map().
// Returns the process's descriptor for it, or -1.
int64_t arena_create(Injection *injection, Arena *arena);
// Makes the process open an arena that another has. Returns its descriptor, or -1.
// `path` is memory that unskid shares with the process, at `path_addr`.
int64_t arena_open(Injection *injection, const Arena *arena, char path[static 32],
                   uint64_t path_addr);
// Maps it at the first free place from `*runtime_addr` down, or else over the arena that is there.
// It closes the process's descriptor.
bool arena_map(Injection *injection, int64_t fd, uint32_t *runtime_addr, bool replace);
void arena_clear(Arena *arena);
