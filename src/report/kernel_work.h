// What the kernel did in the time of a finding that is a system call or a page fault.
#pragma once

#include <stddef.h>

enum { KERNEL_MOST_FUNCTIONS = 5 };

typedef struct {
    const char *name;
    double share; // a fraction of the finding's kernel samples
} KernelFunction;

typedef struct {
    // For a read or a write: all such calls of the threads that made this one. 0 if unknown.
    double calls_per_second, bytes_per_call;
    KernelFunction functions[KERNEL_MOST_FUNCTIONS]; // the largest first
    size_t function_count;
} KernelWork;
