// The figures of the CPU that a profile was recorded on. Latencies are in core cycles.
//
// A recording stores them by name, so a figure that it lacks keeps its typical value.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MACHINE_MOST_MISSES = 48 };

typedef struct {
    double clock_ghz;
    double allowed_cpus; // on which the threads that had trace windows were allowed to run
    double l1d_bytes, l1i_bytes, l2_bytes, l3_bytes;
    double usable_l3_share; // of the last level, which other cores and other guests also fill
    double l1_cycles, l2_cycles, l3_cycles, memory_cycles;
    double tlb_entries, page_walk_cycles;
    double width, reorder_entries, store_entries;
    double mispredict_cycles, taken_branch_cycles;
    double cold_jump_cycles; // to code that is in the second-level cache
    double stream_cycles;    // for each line read in order from memory
    // A sweep that skips lines: for each line, and the wait that the hardware prefetcher leaves.
    double stride_cycles, stride_wait_cycles;
    double parallel_load_misses, parallel_store_misses; // that can be under way at once
    double int_divide32_cycles, int_divide64_cycles, fp_divide_cycles;
    double fp_add_cycles, fp_multiply_cycles, wide_multiply_cycles;
    double stack_forward_cycles, blocked_forward_cycles;
    double lock_cycles, page_split_cycles, denormal_cycles;
    // 1 or 0. The second says that the kernel had disabled it for a thread that a window traced.
    double virtual_machine, store_bypass_disabled;
} Machine;

// A recent x86-64 core, for input that does not say what it ran on.
Machine machine_typical(void);

size_t machine_figure_count(void);
const char *machine_figure_name(size_t index);
double machine_figure(const Machine *machine, size_t index);
// Sets a figure, held to its plausible range. Returns false for an unknown name.
bool machine_set(Machine *machine, const char *name, double value);
