// A place where the user can act: a line of their own code, with all the blame in it, in code
// inlined into it from elsewhere, and in the library calls that it makes.
//
// The shares of a Report's hotspots, plus its `unattributed_share`, are 1.
#pragma once

#include "report/portions.h"

typedef enum {
    HOTSPOT_LINE,     // a line of own code
    HOTSPOT_FUNCTION, // an own function that has no line information
    HOTSPOT_ACTIVITY, // work that a runtime does by itself, with no own code on the stack
    HOTSPOT_LIBRARY,  // any other library function with no own code on the stack
} HotspotKind;

typedef enum {
    ACTIVITY_NONE,
    ACTIVITY_GARBAGE_COLLECTION,
    ACTIVITY_SCHEDULING,
    ACTIVITY_OPENMP,
    ACTIVITY_COMPILATION,
    ACTIVITY_LOADING,
    ACTIVITY_EXIT,
    ACTIVITY_COUNT,
} Activity;

// What one finding adds to a hotspot. A finding in a library can add to several.
typedef struct {
    uint32_t finding; // its index in the Report
    SiteId culprit;   // of the finding's copies, the one that adds most here
    double share;
} HotspotPart;

typedef struct {
    const char *name; // the Profile's; NULL for code that has no symbol
    SiteId site;      // an instruction in it
    double share;
    FrameId frame; // the level of `site` that is meant, or NO_ID
} FunctionShare;

typedef struct {
    double share;
    double causes[CAUSE_COUNT];
    Cause cause;          // the largest
    Evidence evidence;    // of most of its share
    Pattern pattern;      // its own, or else its main culprit's
    const DataName *data; // what its main culprit accesses, or NULL
    HotspotKind kind;
    Activity activity; // for HOTSPOT_ACTIVITY
    // The own code, at the instruction (a culprit or a call) that has most of the blame. With no
    // own code it is the main culprit, and the hotspot has no line.
    CodeLevel level;
    GArray *parts;    // HotspotPart, largest first; never empty
    GArray *portions; // Portion: all its blame, sample by sample

    // Both are FunctionShare, largest first, and cover only the blame that is in library code.
    GArray *callees; // the functions that the own code calls, even if they were inlined
    GArray *workers; // those that do the work, such as the malloc() under a std::map's copy
    // FunctionShare, largest first: the lines of own code from which its function was reached.
    GArray *callers;
    // For a contended lock, which is one hotspot wherever it is used: the lines (FunctionShare)
    // that take or release it, largest first, and its global variable if it has one.
    GArray *lock_lines;
    const char *lock_variable;

    const struct TypeLayout *layout; // the struct whose new layout it advises, or NULL
    char *explanation;               // whole sentences
    char *advice;                    // a whole sentence, or NULL
    // The largest that was measured, for its whole line or loop or else for its culprit; or NULL.
    const Experiment *saving;
    char *verdict; // as a Finding's
} Hotspot;

Hotspot *hotspot_new(HotspotKind kind, CodeLevel level);
void hotspot_free(Hotspot *hotspot);

static inline const HotspotPart *hotspot_part(const Hotspot *hotspot, guint index)
{
    return &g_array_index(hotspot->parts, HotspotPart, index);
}

// The finding that adds most to it.
const Finding *hotspot_main_finding(const Report *report, const Hotspot *hotspot);
// Whether that one adds so much that it explains the hotspot.
bool hotspot_has_culprit(const Hotspot *hotspot);
// The highest level that half of its share has.
Confidence hotspot_confidence(const Report *report, const Hotspot *hotspot);
// The part of its share that is in library code.
double hotspot_library_share(const Hotspot *hotspot);
// Whether most of it is in library code that the own code calls.
bool hotspot_is_library_call(const Hotspot *hotspot);
// "malloc()", or "code in libz.so.1" where there is no name. The caller frees it.
char *function_share_label(const Profile *profile, const FunctionShare *function);

const char *hotspot_kind_id(HotspotKind kind); // "line": ids appear in JSON and never change
const char *activity_id(Activity activity);    // "garbage-collection"; NULL for ACTIVITY_NONE
const char *activity_title(Activity activity); // "garbage collection"
