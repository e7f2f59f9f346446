// The slots that unskid shares with one address space of the program, for as many threads as have
// run at once.
#pragma once

#include "arch/x86/count/slots.h"
#include "count/inject.h"

#include <glib.h>

typedef struct {
    CountSlots *slots;
    uint64_t runtime_addr;
    bool in_use; // its counters outlast the thread, and the next one adds to them
} SlotArea;

typedef struct {
    int fd;
    GPtrArray *areas; // SlotArea *
} CountMemory;

// For the only thread of a process that has just begun. NULL, with errno set, on failure.
CountMemory *count_memory_new(Injection *injection);
void count_memory_free(CountMemory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountMemory, count_memory_free)

// For a stopped thread, which may have to map it with the system call instruction at
// `syscall_addr`. Where this fails because the thread is being killed, it sets no error.
SlotArea *count_memory_take_area(CountMemory *memory, pid_t tid, uint64_t syscall_addr,
                                 GError **error);
bool count_memory_overlaps(const CountMemory *memory, uint64_t start, uint64_t end);
// The sum over all threads.
uint64_t count_memory_counter(const CountMemory *memory, uint32_t exit);
