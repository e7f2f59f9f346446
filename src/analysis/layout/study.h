// One struct while its layout is being worked out, and the steps of that work in their order.
#pragma once

#include "analysis/state/analysis.h"
#include "report/type_layout.h"

// An instruction that accesses the struct.
typedef struct {
    SiteId site;
    guint field;
    bool is_exact; // it always accesses `offset`, so its address gives the object's
    uint64_t offset;
    double miss_share;
} SiteUse;

// A bit for each thread, modulo 64.
typedef struct {
    uint64_t users, writers;
} FieldThreads;

typedef struct {
    const Analysis *analysis;
    TypeId type;
    TypeLayout *layout; // the Report owns it
    GArray *uses;       // SiteUse
    double user_share;  // the blame on those instructions, less the kernel's time
    bool is_member;     // of a larger struct, at least sometimes
    bool ends_in_array; // its last field runs on past its size
    bool is_rust;

    // From the windows' starts.
    GPtrArray *objects; // for each start, for each access: the address of its object, or 0
    bool in_array;      // nearly all objects are a multiple of the size from the one before
    bool on_huge_pages;
    FieldThreads *threads; // by field
} Study;

// Study *: one for each struct that a named instruction accesses, costliest first.
GPtrArray *studies_new(const Analysis *analysis);
// Finds the objects in the windows' starts. Returns whether there are any.
bool study_find_objects(Study *study);
// Fills in the layout's groups, and the threads of each field.
void study_follow_visits(Study *study);
// Adds the plans that are worth predicting.
void study_make_plans(Study *study);
// Sets the plans' savings.
void study_predict(Study *study);
// Puts the plans into words, and chooses the one to advise.
void study_choose(Study *study);

// The first field that ends after `offset`, or the number of fields.
guint study_field_from(const Study *study, uint64_t offset);
void study_add_thread(Study *study, guint field, ThreadId thread);

// Below this, no layout can save enough to be worth a change, or to stand out of the noise.
#define LAYOUT_LEAST_SHARE 0.02
