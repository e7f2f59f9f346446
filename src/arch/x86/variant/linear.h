// A linear trace: the instructions that a run executed, written out one after the other.
//
// Each branch stays, but leads to the next instruction and runs only once. So it cannot be hard to
// predict, and no code is far away. A linear trace is right only for the state that its run started
// from.
#pragma once

#include "arch/x86/variant/patch.h"

typedef struct {
    uint64_t runtime_addr;
    uint8_t bytes[INSN_MAX_BYTES];
} LinearStep;

// A step that only gives a general register a value.
LinearStep linear_step_setting(unsigned reg, uint64_t value);

// Bytes that stand for any jump, as its target does not matter.
#define LINEAR_ANY_JUMP \
    {                   \
        0xeb, 0         \
    }

typedef struct {
    const GArray *steps; // LinearStep
    // If the steps are of patched code: the range that they end in, and where their stream starts.
    const CodeRange *last_range;
    uint64_t stream_addr;
} LinearTrace;

// The code ends with a jump through PatchSlots.target. NULL if it does not fit in `capacity` bytes,
// or has a system call.
GByteArray *linear_trace_write(const LinearTrace *trace, uint64_t runtime_addr, size_t capacity,
                               uint64_t slots_addr);
