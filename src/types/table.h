// The layout of a program's types: sizes, fields and offsets, whatever its language.
//
// A type is made only of types that come before it in the table, so no type contains itself. A
// pointer has a name and a size, but the table does not say what it points to.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_TYPE UINT32_MAX
// No real type is larger, and sums of sizes and offsets stay far from overflow.
#define TYPE_MAX_BYTES ((uint64_t)1 << 40)
// The name given to the first member of a Rust enum, which says what variant it holds.
#define TYPE_DISCRIMINANT "discriminant"

typedef uint32_t TypeId;

// These numbers appear in recordings: add new ones at the end.
typedef enum {
    TYPE_SCALAR, // also a type whose inside is unknown
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_STRUCT, // or a class
    TYPE_UNION,  // or a Rust enum
} TypeKind;

typedef struct {
    const char *name; // with its namespaces, without `struct`; NULL if anonymous
    uint64_t size;    // 0 if unknown, as for a flexible array
    TypeKind kind;
    TypeId element;                    // of an array, else NO_TYPE
    uint32_t first_field, field_count; // set by types_add_field()
} Type;

typedef struct {
    TypeId owner, type;
    const char *name;      // NULL for a base class or an anonymous member
    uint64_t offset, size; // for a bit field, of the bytes that hold it
    uint8_t bits;          // the width of a bit field, else 0
    bool is_base;
} Field;

// It does not own its strings.
typedef struct {
    GArray *types;  // Type
    GArray *fields; // Field; those of one type are adjacent, in the order declared
} TypeTable;

TypeTable types_new(void);
void types_clear(TypeTable *table);

// Returns NO_TYPE if the row breaks the table's rules.
TypeId types_add(TypeTable *table, Type type);
// Returns false if the row breaks the table's rules.
bool types_add_field(TypeTable *table, Field field);

// The alignment that its members suggest. Debug information seldom states it.
uint64_t types_alignment(const TypeTable *table, TypeId id);

static inline const Type *types_get(const TypeTable *table, TypeId id)
{
    return &g_array_index(table->types, Type, id);
}

static inline const Field *types_field(const TypeTable *table, const Type *owner, uint32_t index)
{
    return &g_array_index(table->fields, Field, owner->first_field + index);
}

static inline bool type_has_fields(const Type *type)
{
    return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}
