// What an instruction accesses, in the words of the program's source.
#pragma once

#include "types/table.h"

// Its strings belong to the Report.
typedef struct {
    const char *type;      // the innermost type that has the field, or else the type accessed
    const char *field;     // NULL for an element of a plain array, or an undecided union
    uint64_t offset, size; // of the field in `type`
    const char *variable;  // that holds the object or points to it, or NULL
    const char *via;       // "image.pixels": the field that points to a plain array, or NULL

    TypeId object;          // the outermost struct around the field; NO_TYPE if there is none
    uint64_t object_offset; // of the access in it
    TypeId owner;           // the type that `type` names
    bool by_address;        // known only because other instructions touch the same objects
} DataName;

// "customer.discount", or "double[] via table.cells". The caller frees it.
char *data_label(const DataName *name);
