// The code around some instructions, moved so that they can be changed.
//
// All else runs in its own place. The moved code's old bytes become traps, but for a jump at each
// place where other code has been seen to enter it. Any number of copies can be made, one for each
// pass; overwriting the old bytes with a copy's image switches to it.
#pragma once

#include "arch/x86/variant/range.h"
#include "arch/x86/variant/variant.h"

typedef struct {
    VariantKind kind;
    unsigned stride;   // of the stream
    GPtrArray *ranges; // Range *
    RegSet awaited;    // registers that VARIANT_HIT and VARIANT_CHEAP also wait for, where they can
} Patch;

typedef struct {
    uint64_t body_addr;  // of the instruction's code
    uint64_t entry_addr; // where to start with the program's own registers
    int64_t lag;         // of the stream's pointer there, behind the next record
} CopiedInsn;

// The code from `code_addr` up to the next mark stands for the program's `runtime_addr`.
typedef struct {
    uint64_t code_addr, runtime_addr;
} PatchMark;

typedef struct {
    uint64_t runtime_addr;
    GByteArray *code;
    GArray *marks;    // PatchMark, in order
    GPtrArray *insns; // for each range, a CopiedInsn[]
} PatchCopy;

typedef enum { PATCH_ADDED, PATCH_UNSUITED, PATCH_FLAGS_USED, PATCH_NO_ROOM } PatchResult;

Patch *patch_new(VariantKind kind);
void patch_free(Patch *patch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patch, patch_free)

// Changes the instruction at the address. `code`, from range_decode(), is its function.
PatchResult patch_add(Patch *patch, const GArray *code, uint64_t runtime_addr);
// Also changes the loads that follow a changed one and read the same cache line.
void patch_add_same_line(Patch *patch);
// Notes that a trap was hit there. Returns false if it is not the start of an instruction that
// was thought unreachable. Otherwise, all copies are out of date.
bool patch_add_entry(Patch *patch, uint64_t runtime_addr);

// False once all the changed instructions have had to stay in place, for want of room for jumps.
bool patch_has_changes(const Patch *patch);
// About the most that the patch itself adds to each execution of a changed instruction.
double patch_own_cycles(const Patch *patch);

// NULL if the code cannot be encoded in `capacity` bytes.
PatchCopy *patch_copy(const Patch *patch, Pass pass, uint64_t runtime_addr, size_t capacity,
                      uint64_t slots_addr);
void patch_copy_free(PatchCopy *copy);
// Fills in the bytes of a range: those that lead to the copy, or the program's own for NULL.
void patch_image(const Patch *patch, const PatchCopy *copy, guint range, uint8_t *bytes);

// Where to start running the program's `runtime_addr`, which is itself if it has not moved.
uint64_t patch_entry(const Patch *patch, const PatchCopy *copy, uint64_t runtime_addr);
// The program's instruction that `code_addr` stands for, which is itself outside the copy.
uint64_t patch_origin(const PatchCopy *copy, uint64_t code_addr);
// Whether the code there is the first of a program's instruction, and not merely the patch's own.
bool patch_begins_insn(const Patch *patch, const PatchCopy *copy, uint64_t code_addr);
// NULL if the program's code there has not moved.
CodeRange *patch_range_at(const Patch *patch, uint64_t runtime_addr);
// NULL if no instruction that has moved starts there.
const RangeInsn *patch_insn_at(const Patch *patch, uint64_t runtime_addr);
