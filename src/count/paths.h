// Translates hot code again, along the paths that its counters show it to take.
//
// A first translation ends at each jump, call and return, and leaves at each taken branch. That
// costs an increment and a jump each time, and scatters hot code among code that ran once. A path
// runs straight through all of these, with one increment at its end.
#pragma once

#include "count/space.h"

// Does nothing until a review is due. `idle_ns` is how long unskid has had nothing to do so far.
// The space's threads may be running.
void paths_review(CountSpace *space, uint64_t idle_ns);
