// One function's instructions, with the control flow between them and what DWARF states at each.
#pragma once

#include "arch/formula.h"
#include "binary/types/debug_types.h"
#include "typeflow/contents.h"

#define NO_INSN UINT32_MAX

// DWARF's word on what a register holds.
typedef struct {
    Contents value;
    uint8_t reg;
    bool inlined; // the variable belongs to an inlined function
} Seed;

typedef struct {
    uint64_t elf_addr;
    Insn insn;
    Formula formula;
    uint32_t target;   // the instruction that it jumps to in this function, or NO_INSN
    bool starts_block; // control may come from elsewhere than the instruction before
    bool is_orphan;    // no direct jump or fall-through leads here; a jump table may
    bool allocates;    // it calls an allocator
    GArray *seeds;     // uint32_t: indexes of those that hold before it, the best first; or NULL
    TypeId result;     // for a call, what its result points to, or NO_TYPE
} CodeInsn;

typedef struct {
    DebugTypes *debug;
    const TypeTable *table;
    GArray *insns;           // CodeInsn, by address
    GArray *seeds;           // Seed
    GArray *stack_variables; // VariableLocation
    bool starts_at_entry;    // false for the cold part of a function
} FunctionCode;

// NULL if DWARF describes no function there, or it is too large.
FunctionCode *function_code_new(DebugTypes *debug, Binary *binary, uint64_t elf_addr,
                                uint64_t size);
void function_code_free(FunctionCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionCode, function_code_free)

static inline CodeInsn *function_code_insn(const FunctionCode *code, uint32_t index)
{
    return &g_array_index(code->insns, CodeInsn, index);
}

static inline const Seed *function_code_seed(const FunctionCode *code, const CodeInsn *at, guint n)
{
    return &g_array_index(code->seeds, Seed, g_array_index(at->seeds, uint32_t, n));
}
