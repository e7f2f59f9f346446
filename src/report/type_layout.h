// One struct's fields, how the program uses them, and better ways to lay them out.
//
// Offsets count from the start of the struct. Reads and writes are those in the trace windows, so
// they are 0 for perf.data. Shares are of the whole profile, as everywhere in a Report.
#pragma once

#include "report/report.h"

#define LAYOUT_LINE_BYTES 64

// A nested struct or a base class is one field.
typedef struct {
    const char *name; // never NULL: "(base)" or "(anonymous)" for a member without one
    const char *type;
    uint64_t offset, size;
    uint64_t alignment;
    uint8_t bits;  // the width of a bit field, else 0
    bool is_fixed; // a base class or a vtable pointer, which only the compiler places
    uint64_t reads, writes;
    double share;    // the blame, of any cause, for the instructions that access it
    GArray *threads; // ThreadId, ascending: those seen to access it
    GArray *sites;   // SiteShare: the instructions that access it, most blamed first
} LayoutField;

typedef struct {
    uint64_t offset, size;
} LayoutHole;

// Fields that are used together. A visit is the accesses to one object that come close in time.
typedef struct {
    GArray *fields;      // guint: indexes of the layout's fields, ascending
    double visits;       // the fraction of all visits that use just these
    double miss_share;   // the blame for cache and TLB misses in those visits
    double bytes, lines; // that one visit uses, on average
} FieldGroup;

typedef enum {
    PLAN_REORDER, // the same struct, with its hot fields side by side
    PLAN_SPLIT,   // the hot fields in one struct, and the rest in another
    PLAN_ARRAYS,  // an array for each hot field
    PLAN_PAD,     // a cache line for each field that a thread writes
} PlanKind;

typedef struct {
    uint32_t part; // which of the plan's structs or arrays; the cold fields' comes last
    uint64_t offset;
    bool is_key; // the plan is about this field: it is hot, or is made to start a line
} FieldPlace;

typedef struct {
    PlanKind kind;
    GArray *places;     // FieldPlace, one for each of the layout's fields
    GArray *part_sizes; // uint64_t: the bytes that one object takes in each part
    char *change;       // what to do, as a sentence without its full stop
    double saving;      // the share of the run's time that the model says it saves; may be negative
    bool gains;         // the saving is more than the model's noise
} LayoutPlan;

typedef struct TypeLayout {
    const char *name;
    uint64_t size;
    bool is_union;
    double share, miss_share, contention_share;
    GArray *fields;      // LayoutField, by offset
    GArray *holes;       // LayoutHole, by offset, with the padding at the end
    GArray *allocations; // SiteId: calls in hot code that allocate one
    // These two are filled in only for the costliest types, and for the one that --layout names.
    GArray *groups;            // FieldGroup, costliest first
    GArray *plans;             // LayoutPlan, the simplest first: all that the model was run on
    const LayoutPlan *advised; // the simplest that gains, or NULL
    char *advice;              // whole sentences, if a plan gains
} TypeLayout;

// One with no fields yet.
TypeLayout *type_layout_new(void);
void type_layout_free(TypeLayout *layout);
// The costliest of the Report's layouts with that name, or NULL. `struct`, namespaces and template
// arguments may be left out.
TypeLayout *type_layout_find(const Report *report, const char *wanted);
// "region (+64) and discount (+192)", for an array of guint. The caller frees it.
char *type_layout_list(const TypeLayout *layout, const GArray *indexes, bool with_offsets);
// The indexes (guint) of the fields in one part of a plan, by their new offsets.
GArray *plan_part_fields(const LayoutPlan *plan, uint32_t part);

// "reorder": it appears in JSON and never changes.
const char *plan_kind_id(PlanKind kind);

static inline LayoutField *type_layout_field(const TypeLayout *layout, guint index)
{
    return &g_array_index(layout->fields, LayoutField, index);
}

static inline FieldGroup *type_layout_group(const TypeLayout *layout, guint index)
{
    return &g_array_index(layout->groups, FieldGroup, index);
}

static inline LayoutPlan *type_layout_plan(const TypeLayout *layout, guint index)
{
    return &g_array_index(layout->plans, LayoutPlan, index);
}

static inline FieldPlace *plan_place(const LayoutPlan *plan, guint field)
{
    return &g_array_index(plan->places, FieldPlace, field);
}

static inline uint64_t plan_part_size(const LayoutPlan *plan, uint32_t part)
{
    return g_array_index(plan->part_sizes, uint64_t, part);
}
