// What is known about the contents of a register or a stack slot, on all the paths to a place.
#pragma once

#include "types/path.h"

typedef enum __attribute__((packed)) {
    CONTENTS_NUMBER,   // or a pointer of unknown type
    CONTENTS_POINTER,  // into an object of `type`, which may be an element of an array
    CONTENTS_VARIABLE, // into a variable of `type`, which has no neighbours
    CONTENTS_FRAME,    // into the function's stack frame
} ContentsKind;

// Its kind's base, plus `offset`, plus an unknown multiple of `stride`. A loop that starts at
// `&particles[0].mass` and adds 128 gives a pointer to `particle` with offset 72 and stride 128.
typedef struct {
    ContentsKind kind;
    TypeId type;
    int64_t offset;
    uint64_t stride;      // 0 if the offset is exact
    const char *variable; // that holds the object or points to it, or NULL
    const char *via;      // for a pointer to plain data, the field that it was loaded from, or NULL

    // Within a block, a number may be known to be `offset` plus `multiple` times one unknown, which
    // `unknown_id` stands for. That shows `x + 2 * x` to be a multiple of 3. The id is 0 otherwise.
    uint32_t unknown_id;
    uint64_t multiple; // modulo 2^64
} Contents;

#define CONTENTS_UNKNOWN ((Contents){ CONTENTS_NUMBER, NO_TYPE, .stride = 1 })

static inline Contents contents_constant(int64_t number)
{
    return (Contents){ CONTENTS_NUMBER, NO_TYPE, .offset = number };
}

static inline bool contents_is_typed(Contents value)
{
    return value.kind == CONTENTS_POINTER || value.kind == CONTENTS_VARIABLE;
}

static inline bool contents_is_unknown(Contents value)
{
    return value.kind == CONTENTS_NUMBER && value.stride == 1;
}

bool contents_equal(Contents one, Contents other);
// `sum + factor * term`.
Contents contents_add(Contents sum, Contents term, int64_t factor);
Contents contents_mask(Contents value, int64_t mask);
// What holds where two paths meet. It keeps the offset of `first`.
Contents contents_join(Contents first, Contents other);

// Combines what the code implies with what DWARF states of the same register. DWARF wins, unless
// the code knows the larger object around the one that DWARF names.
Contents contents_refine(const TypeTable *table, Contents implied, Contents stated);

// Completes `probe` with the place in its type that a typed value points to, and finds the path
// there. Returns false if there is no such place, or it is in doubt.
bool contents_locate(const TypeTable *table, Contents address, TypeProbe *probe, TypePath *path);
