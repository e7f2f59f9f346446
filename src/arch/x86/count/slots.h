// What counted code keeps for each thread. The thread's gs base points to it.
#pragma once

#include <stdint.h>

#define COUNT_MAX_EXITS (1 << 21)

// The registers that asking the kernel for something would change.
typedef struct {
    uint64_t rax, rcx, rdx, rsi, rdi, r10, r11;
} TrapRegisters;

typedef struct {
    uint64_t r11, rcx, scratch; // the program's values, while added code uses those registers
    uint64_t origin;            // the address of the stub that called for unskid
    TrapRegisters trap;
    uint64_t old_mask;      // the signals that were blocked before the trap
    uint64_t old_mask_addr; // where the program's process has `old_mask`
    char path[32];          // of a file that unskid makes the process open
    _Alignas(64) uint64_t counters[COUNT_MAX_EXITS];
} CountSlots;
