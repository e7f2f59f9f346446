// Names the places of a Report's blame in ways that survive a rebuild.
#pragma once

#include "report/report.h"

// The ways to match two places, from the surest.
typedef enum {
    MATCH_EXACT,  // function, text and position in the function
    MATCH_MOVED,  // function and text
    MATCH_EDITED, // function and position
    MATCH_COUNT,
} Match;

// A source line of a function; or a function, where lines are unknown; or an object, where
// functions have no names and it has been rebuilt.
typedef struct {
    char *function;          // or what stands for it
    char *keys[MATCH_COUNT]; // NULL where that way does not apply
    SiteId site;             // its main culprit
    bool is_object;
    double share;
    double cause_shares[CAUSE_COUNT];
} DiffPlace;

// DiffPlace *, most blamed first. `other` is the profile that it will be compared with.
GPtrArray *diff_places(const Report *report, const Profile *other);

// The share of the blame that is in source lines, or just in functions, that `other` has too.
double diff_shared_blame(const Report *report, const Profile *other, bool by_line);
