// Translates hot code again, along the paths that its counters show it to take.
//
// A first translation ends at each jump, call and return, and leaves at each taken branch. That
// costs an increment and a jump each time, and scatters hot code among code that ran once. A path
// runs straight through all of these, with one increment at its end.
#pragma once

#include "count/guest.h"

// Start with zeros.
typedef struct {
    uint64_t idle_ns;   // the caller adds the time that unskid has had nothing to do
    uint64_t search_ns; // that the last review took to find the hot code
} PathReviews;

// Reviews every process, if that is due. Their threads may be running.
void paths_review(PathReviews *reviews, const Counter *counter);
