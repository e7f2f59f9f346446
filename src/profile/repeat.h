// The runs that `--repeat` pools in one Profile. A Profile of one run has no such rows.
#pragma once

#include "profile/ids.h"

// Threads are added run by run, so a sample's or a window's thread says which run it is from.
typedef struct {
    uint32_t thread_count; // of this run and those before it
    uint64_t wall_ns, cpu_ns;
} Repeat;
