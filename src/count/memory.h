// The memory that unskid shares with one address space of the program: the arena, which the
// program cannot write, and slots for as many threads as have run at once.
#pragma once

#include "arch/x86/count/code.h"

#include <sys/types.h>

typedef struct {
    CountSlots *slots;
    uint64_t runtime_addr;
    bool in_use; // its counters outlast the thread, and the next one adds to them
} SlotArea;

typedef struct {
    int fd;
    CountCode code;
    GPtrArray *areas; // SlotArea *
} CountMemory;

// Where these fail because the thread is being killed, they set no error.

// `tid` is the only thread of a process that has just begun, and is stopped. After a fork, pass the
// parent's memory, whose arena the child inherited; after an exec, NULL.
CountMemory *count_memory_new(pid_t tid, const CountMemory *parent, GError **error);
void count_memory_free(CountMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountMemory, count_memory_free)

// For a stopped thread, which may have to map it.
SlotArea *count_memory_take_area(CountMemory *memory, pid_t tid, GError **error);
bool count_memory_overlaps(const CountMemory *memory, uint64_t start, uint64_t end);
// The sum over all threads.
uint64_t count_memory_counter(const CountMemory *memory, uint32_t exit);
