// What the files that implement debug_types.h share.
#pragma once

#include "binary/types/debug_types.h"
#include "binary/types/names.h"

struct DebugTypes {
    Binary *binary;
    NameIndex *names;
    TypeTable table;
    GArray *entries;      // Dwarf_Die, by TypeId
    GHashTable *by_entry; // to TypeId + 1; to 0 while the type is being read, or if it cannot be
    GStringChunk *strings;
    unsigned depth; // of the types that are being read
};

// The type that the entry's DW_AT_type names, or NO_TYPE.
TypeId debug_types_read(DebugTypes *debug, Dwarf_Die *die);
