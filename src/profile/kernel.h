// What is known of the kernel's work for the program, beyond how long it took.
#pragma once

#include "profile/ids.h"

#include <stdint.h>

// The samples that fell in one kernel function while it worked for one user instruction.
typedef struct {
    SiteId site; // the system call, or the access that faulted
    const char *function;
    uint64_t samples;
} KernelSamples;

// The kernel's own count of a thread's calls to read() and write() and their relatives.
typedef struct {
    uint64_t reads, read_bytes, writes, written_bytes;
} IoCounts;

typedef struct {
    ThreadId thread;
    uint64_t start_ns, end_ns; // of the stretch that was counted, since the program started
    IoCounts counts;
} ThreadIo;
