// Chooses the instructions that move, with a changed one, out of the program's own code.
#pragma once

#include "arch/insn.h"

#include <glib.h>

typedef struct {
    uint64_t runtime_addr;
    uint64_t target_addr; // of a direct branch, else 0
    Insn facts;
    uint8_t bytes[INSN_MAX_BYTES];
    bool changed;
    bool stays;   // it runs in its own place, as a call must
    bool exposed; // other code may jump to it, so no patch may cover its first byte
    bool entered; // other code has been seen to
} RangeInsn;

typedef struct {
    GArray *insns; // RangeInsn, adjacent
    uint64_t start, end;
    uint8_t pointer, scratch; // general registers that none of them uses
    RegSet varying;           // all registers, or for a loop those that it writes
    bool is_loop;
} CodeRange;

// Decodes as far as it can. The result holds RangeInsn.
GArray *range_decode(const uint8_t *bytes, size_t size, uint64_t runtime_addr);
// The index of the instruction that starts at the address, or -1.
int range_find(const GArray *insns, uint64_t runtime_addr);
// Whether a later instruction may read the flags that this one writes.
bool range_flags_used(const GArray *code, int index);

// The largest call-free loop around the instruction that leaves two registers free, or else its
// neighbours. It lies within [low_addr, high_addr). NULL if not even two registers are free.
CodeRange *range_choose(const GArray *code, int index, uint64_t low_addr, uint64_t high_addr);
void range_free(CodeRange *range);

static inline RangeInsn *range_insn(const GArray *insns, int index)
{
    return &g_array_index(insns, RangeInsn, index);
}
