// The types and variables of a binary, read from its DWARF only as they are asked for.
//
// DWARF is untrusted: what is malformed, cyclic or too deep is left out, and nothing here fails.
#pragma once

#include "binary/binary.h"
#include "types/path.h"

typedef struct DebugTypes DebugTypes;

// binary_find_debug() must have been called. The binary must outlive the result, which owns all
// the strings below.
DebugTypes *debug_types_new(Binary *binary);
void debug_types_free(DebugTypes *debug);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugTypes, debug_types_free)

// The types read so far. Each function below may add to it.
const TypeTable *debug_types_table(const DebugTypes *debug);

// A copy of `text` that lasts as long as the other strings; equal texts share one.
const char *debug_types_intern(DebugTypes *debug, const char *text);

// What the pointer that a path ends in points to; NO_TYPE for void, code or an undefined type.
TypeId debug_types_pointee(DebugTypes *debug, const TypePath *path);

typedef enum {
    HELD_AS_VALUE,  // the variable equals the register plus the offset
    HELD_IN_MEMORY, // the variable is at that address
    HELD_AS_RESULT, // the call that ends at `start` returns this type (or NO_TYPE) from `name`
} Holding;

#define LOCATION_FRAME UINT8_MAX // in place of a register: the canonical frame address

// Where a variable, or a piece of one, is over a range of instructions.
typedef struct {
    uint64_t start, end; // ELF addresses; where equal, it holds just before that instruction
    const char *name;    // or NULL
    TypeId type;
    Holding holding;
    uint8_t dwarf_reg;
    uint8_t inline_depth; // 0 for the function's own variables
    int64_t offset;
    uint64_t piece_offset, piece_size; // the bytes of the variable that are there
} VariableLocation;

typedef struct {
    uint64_t entry_addr;
    GArray *locations; // VariableLocation; the caller frees it
} FunctionVariables;

// Returns false if DWARF describes no function at the address.
bool debug_types_function(DebugTypes *debug, uint64_t elf_addr, FunctionVariables *function);
// Reads the names in the unit of the function at the address. A C++ class is often defined only in
// the unit of its methods, so do this for all hot functions before asking for their variables.
void debug_types_expect(DebugTypes *debug, uint64_t elf_addr);

typedef struct {
    uint64_t elf_addr;
    const char *name;
    TypeId type;
} GlobalVariable;

// The global that holds the address, if a function that was asked for could refer to it.
bool debug_types_global(DebugTypes *debug, uint64_t elf_addr, GlobalVariable *global);
