// What the debug information says about the data that hot code accesses. It describes the
// program's types, and holds none of its values.
#pragma once

#include "profile/ids.h"
#include "types/table.h"

// The site's memory operand is in an object of `type`: at `offset`, plus an unknown multiple of
// `stride`.
typedef struct {
    SiteId site;
    TypeId type;
    uint64_t offset, stride;
    const char *variable; // that holds the object or points to it, or NULL
    const char *via;      // "image.pixels": for plain data, the field that points to it, or NULL
} SiteOperand;

// The site calls an allocator, and the code treats the result as a pointer to `type`.
typedef struct {
    SiteId site;
    TypeId type;
} Allocation;
