// The evidence against a culprit that was inferred from samples and code, with no trace.
//
// It is to an inferred finding what SiteFacts is to a traced one: analysis/explain words both.
#pragma once

#include "model/cause.h"
#include "profile/ids.h"

#include <stdbool.h>

// Why an instruction is suspected.
typedef enum {
    CLUE_MODEL,        // the synthetic trace spends its time there
    CLUE_SLOW,         // it is slow by its nature
    CLUE_ACCESS,       // its load or store is just before the samples
    CLUE_OLDER_STORE,  // its store may hold up the one just before the samples
    CLUE_FEEDS,        // the instruction with the samples needs what it loads
    CLUE_ASSIST,       // it is just before the samples, and some values make it slow
    CLUE_BRANCH,       // the samples are just past it
    CLUE_FAR_JUMP,     // likewise, and it cannot be mispredicted
    CLUE_EVENT,        // it is the nearest that can cause the event
    CLUE_EXACT,        // the samples name it
    CLUE_EXACT_MISSES, // likewise, and so do those of a branch-miss event
    CLUE_MEASURED,     // the samples name it, and say where its data came from
    CLUE_POSITION,     // it ran just before the samples, and nothing else is known
    CLUE_RETURN,       // the samples are where it returns to
    CLUE_NO_WAY_IN,    // the samples are on it, and what ran before is not known
    CLUE_COUNT,
} Clue;

// How an instruction's address changes from one execution to the next.
typedef enum {
    ADDRESS_STACK,
    ADDRESS_FIXED,      // the same address every time
    ADDRESS_SMALL,      // within a small table
    ADDRESS_SEQUENTIAL, // a line or less further each time
    ADDRESS_SCATTERED,  // or not known to be any of the others
} AddressKind;

// It describes the largest piece of the culprit's blame. Sites are NO_ID where there is none.
typedef struct {
    Clue clue;
    Cause cause;
    double share;
    bool code_fits_cause; // the instruction itself suggests the cause
    SiteId runner_up;

    SiteId producer; // the instruction that it waited for in the model
    SiteId feeder;   // the load that a branch waited for
    SiteId store;    // the store that its load overlaps
    bool blocked;    // that store cannot supply all of the load
    AddressKind address;
    bool strides;           // its address moves by the same amount each time
    bool threads_may_share; // several were busy, or a listing does not say

    bool retpoline;
    double recorded_miss_rate; // of a branch, from branch stacks; else 0
} BlameNote;
