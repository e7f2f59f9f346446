// Finds the field that an access falls in, through nested structs, base classes, arrays and unions.
//
// Where several members of a union fit equally well, the path stops at the union rather than guess.
#pragma once

#include "types/table.h"

#define PATH_MAX_STEPS 24

// An access to `size` bytes at `offset` plus any multiple of `stride`, from the start of a type.
typedef struct {
    uint64_t offset;
    uint64_t stride; // 0 if the offset is exact; otherwise only an array can account for it
    uint32_t size;
    bool wants_pointer; // members of a union that hold no pointer there are ruled out
} TypeProbe;

typedef struct {
    const Field *field;
    uint64_t offset; // of the access, from the start of the field's owner
} FieldStep;

// It points into the table, so it is valid until the table grows.
typedef struct {
    FieldStep steps[PATH_MAX_STEPS]; // outermost first; arrays take no step
    unsigned depth;
    TypeId leaf;         // the innermost type that is known to hold the access
    TypeProbe in_leaf;   // the access, from the start of that type
    bool leaf_is_shared; // several of its fields fit the access equally well
} TypePath;

// Returns false for padding, an offset outside the type, or a stride that no array has.
bool path_find(const TypeTable *table, TypeId root, TypeProbe probe, TypePath *path);

// Whether an object of type `inner` starts at this offset of `outer`.
bool path_holds(const TypeTable *table, TypeId outer, TypeProbe probe, TypeId inner);

// The offset of the array that ends the type and runs on past it; UINT64_MAX if there is none.
uint64_t path_flexible_offset(const TypeTable *table, TypeId id);

// A path in the programmer's words.
typedef struct {
    TypeId owner;          // the innermost type that has the field
    char *field;           // "discount", or "u.x" through an anonymous type; NULL if none is known
    uint64_t offset, size; // of the field in its owner
} FieldName;

// It does not go inside a library's type that the program's own type holds: an access to a
// `std::atomic<long> count` is named `count`, not `_M_i`. The caller frees `field`.
FieldName path_name(const TypeTable *table, const TypePath *path);
// Its name, or words for an anonymous type.
const char *path_type_name(const TypeTable *table, TypeId id);
// Whether it belongs to the C++ or Rust standard library, so that the user cannot change it.
bool path_is_library_type(const Type *type);
