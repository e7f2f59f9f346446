// What an instruction accesses, in the words of the program's source.
#pragma once

#include "profile/ids.h"
#include "types/path.h"

// Its strings belong to the Report.
typedef struct {
    const char *type;      // the innermost type that has the field, or else the type accessed
    const char *field;     // NULL for an element of a plain array, or an undecided union
    uint64_t offset, size; // of the field in `type`
    const char *variable;  // that holds the object or points to it, or NULL
    const char *via;       // "image.pixels": the field that points to a plain array, or NULL

    TypeId owner; // the type that `type` names
    TypeId root;  // the outermost type known, and the place in it
    TypeProbe probe;
    // The outermost struct that it always accesses at one offset, or NO_TYPE; and that offset.
    TypeId object;
    uint64_t object_offset;
    uint32_t id;     // equal for equal labels; set by data_names_set()
    bool by_address; // known only because other instructions touch the same objects
    bool has_fields; // `type` is a struct or a union
} DataName;

// "customer.discount", "table.cells[]" or "total (long)". The caller frees it.
char *data_label(const DataName *name);

typedef enum {
    SHAPE_NONE, // it accesses no memory
    SHAPE_UNKNOWN,
    SHAPE_STACK,
    SHAPE_ELEMENTS, // one place in each of many elements
    SHAPE_FIELD,    // the same, at a known offset
} ShapeKind;

// What an instruction accesses, as far as can be told without types.
typedef struct {
    ShapeKind kind;
    uint32_t element_bytes, offset; // 0 where the kind has none
} DataShape;

// "offset 192 of 256-byte elements"; NULL for SHAPE_NONE. The caller frees it.
char *data_shape_label(DataShape shape);

typedef struct {
    DataName **of_site; // NULL where unknown
    DataShape *shapes;  // by site, for those that the Report lists
    uint32_t site_count;
    GStringChunk *strings;
    GHashTable *ids; // a label to its id + 1
} DataNames;

DataNames *data_names_new(uint32_t site_count);
void data_names_free(DataNames *names);
// Copies `name.field`. Its other strings must outlive the names.
void data_names_set(DataNames *names, SiteId site, DataName name);

#define DATA_NO_KEY UINT64_MAX
// Equal for sites with the same name, or with no name and the same shape. DATA_NO_KEY for a site
// that accesses no memory.
uint64_t data_key(const DataNames *names, SiteId site);
