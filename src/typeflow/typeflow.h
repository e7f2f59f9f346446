// Works out which type and field each memory operand of a function refers to.
//
// DWARF says which registers hold which variables at some instructions. From there a data-flow
// analysis follows the types along every path: through moves, address arithmetic, loads of typed
// pointers, spills and the results of calls. It needs only the binary, not a trace. Where paths
// disagree, or an offset does not fit its type, the operand gets no type.
#pragma once

#include "binary/types/debug_types.h"

// The operand accesses `type` at `offset`, plus an unknown multiple of `stride`. Or the instruction
// calls an allocator, and the code treats the result as a pointer to `type`.
typedef struct {
    uint64_t elf_addr; // of the instruction
    TypeId type;       // in debug_types_table()
    uint64_t offset, stride;
    const char *variable; // that holds the object or points to it, or NULL
    const char *via;      // for plain data, the field that points to it, or NULL
    bool is_allocation;
} TypedOperand;

// TypedOperand, for the 64-bit function at these addresses. `debug` owns the strings.
GArray *typeflow_function(DebugTypes *debug, Binary *binary, uint64_t elf_addr, uint64_t size);
