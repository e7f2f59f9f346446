// Matches places in the code of two profiles, in ways that survive an edit and a rebuild.
//
// A place is a source line of a function; or a function, where lines are unknown or not wanted; or
// an object, where functions have no names and it has been rebuilt.
#pragma once

#include "report/report.h"

typedef enum { SIDE_OLD, SIDE_NEW, SIDE_COUNT } Side;

// Something that is to be given a place.
typedef struct {
    SiteId site;
    FrameId frame;    // the level of inlining that counts; NO_ID for the whole function
    const char *name; // if not NULL, this alone says what it matches
    double weight;    // of places that cannot be told apart, the heaviest are paired

    // Set by places_match().
    uint32_t place;
    bool is_object;
} Spot;

// The spot of the site's innermost source line.
Spot spot_at_line(const Profile *profile, SiteId site, double weight);

// Numbers the places of two arrays of Spot from 0, and returns how many there are.
uint32_t places_match(const Report *const reports[SIDE_COUNT], GArray *const spots[SIDE_COUNT]);

// The share of the report's blame, or with counts alone of its instructions, that is in source
// lines, or just in functions, that `other` has too.
double places_shared(const Report *report, const Profile *other, bool by_line);
