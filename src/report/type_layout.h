// One struct's fields, how the program uses them, and better ways to lay them out.
//
// Offsets count from the start of the struct. Reads and writes are those in the trace windows, so
// they are 0 for perf.data. Shares are of the whole profile, as everywhere in a Report.
#pragma once

#include "profile/ids.h"
#include "types/table.h"

#define LAYOUT_LINE_BYTES 64

// A nested struct or a base class is one field.
typedef struct {
    const char *name; // never NULL: "(base)" or "(anonymous)" for a member without one
    const char *type;
    uint64_t offset, size;
    uint8_t bits; // the width of a bit field, else 0
    uint64_t reads, writes;
    double share;    // the blame, of any cause, for the instructions that access it
    GArray *threads; // ThreadId: those seen to access it
    GArray *sites;   // SiteShare: the instructions that access it, most blamed first
} LayoutField;

typedef struct {
    uint64_t offset, size;
} LayoutHole;

// Fields that are used together. A visit is the accesses to one object that come close in time.
typedef struct {
    GArray *fields;    // guint: indexes of the layout's fields, ascending
    double visits;     // the fraction of all visits that use just these
    double miss_share; // the blame for cache and TLB misses in those visits
    uint64_t bytes;    // that one visit uses
    double lines;      // that one visit fetches, on average
} FieldGroup;

typedef enum {
    PLAN_REORDER, // the same struct, with its hot fields side by side
    PLAN_SPLIT,   // the hot fields in one struct, and the rest in another
    PLAN_ARRAYS,  // an array for each hot field
    PLAN_PAD,     // a cache line for each field that a thread writes
} PlanKind;

typedef struct {
    uint32_t part; // which of the plan's structs or arrays; the hottest is 0
    uint64_t offset;
} FieldPlace;

typedef struct {
    PlanKind kind;
    GArray *places;     // FieldPlace, one for each of the layout's fields
    GArray *part_sizes; // uint64_t: the bytes that one object takes in each part
    char *advice;       // a whole sentence
    // Cache lines that a visit fetches, weighted by the blame for misses. Both 0 for PLAN_PAD.
    double lines_before, lines_after;
    bool predicted; // the model has been run on it, which only --layout does
    double saving;  // the share of the run's time that the model says it saves; may be negative
} LayoutPlan;

typedef struct {
    TypeId type;
    const char *name;
    uint64_t size;
    double share, miss_share;
    GArray *fields;      // LayoutField, by offset
    GArray *holes;       // LayoutHole, by offset, with the padding at the end
    GArray *groups;      // FieldGroup, costliest first
    GArray *plans;       // LayoutPlan, the simplest first; often none
    GArray *allocations; // SiteId: calls in hot code that allocate one
} TypeLayout;

// One with no fields yet.
TypeLayout *type_layout_new(void);
void type_layout_free(TypeLayout *layout);

// "reorder": it appears in JSON and never changes.
const char *plan_kind_id(PlanKind kind);

static inline LayoutField *type_layout_field(const TypeLayout *layout, guint index)
{
    return &g_array_index(layout->fields, LayoutField, index);
}
