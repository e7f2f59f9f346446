// Copies types from other tables into one, and keeps a single row for types that are alike. Each
// compilation unit has its own description of a struct, yet the user has one struct.
#pragma once

#include "types/table.h"

typedef struct TypeCopier TypeCopier;

// Returns a copy of `text` that lasts as long as the target table, or NULL for NULL.
typedef const char *TypeInterner(void *context, const char *text);

TypeCopier *type_copier_new(TypeTable *target, TypeInterner *intern, void *context);
void type_copier_free(TypeCopier *copier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TypeCopier, type_copier_free)

// Chooses the table that later ids refer to. It may go on growing.
void type_copier_read_from(TypeCopier *copier, const TypeTable *source);
// Its id in the target, with the types of its members; NO_TYPE if they nest too deeply.
TypeId type_copier_copy(TypeCopier *copier, TypeId id);
