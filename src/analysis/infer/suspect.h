// The instructions that could have caused the samples at one place, each with a score.
//
// A score is how well a suspect fits, times the chance that it ran just then. A load from a
// scattered address directly before the samples scores 1.
#pragma once

#include "analysis/infer/graph.h"
#include "model/facts.h"

// Why an instruction is suspected. Each has its own explanation.
typedef enum {
    CLUE_MODEL,       // the synthetic trace spends its time there
    CLUE_SLOW,        // it is slow by its nature
    CLUE_ACCESS,      // its load or store is just before the samples
    CLUE_OLDER_STORE, // its store may hold up the one just before the samples
    CLUE_FEEDS,       // the instruction with the samples needs what it loads
    CLUE_ASSIST,      // it is just before the samples, and some values make it slow
    CLUE_BRANCH,      // the samples are just past it
    CLUE_FAR_JUMP,    // likewise, and it cannot be mispredicted
    CLUE_EVENT,       // it is the nearest that can cause the event
    CLUE_EXACT,       // the samples name it
    CLUE_POSITION,    // it ran just before the samples, and nothing else is known
    CLUE_RETURN,      // the samples are where it returns to
    CLUE_NO_WAY_IN,   // the samples are on it, and what ran before is not known
} Clue;

typedef struct {
    const Vertex *vertex;
    Cause cause;
    Clue clue;
    double score;
} Suspect;

typedef struct {
    const Graph *graph;
    const Facts *facts;     // from the synthetic traces
    bool threads_may_share; // several were busy, or a listing does not say
    bool may_be_exact;      // a listing does not say that its samples have skid
    GArray *suspects;       // Suspect
} Candidates;

// Adds to the score of an equal suspect, if there is one.
void candidates_add(Candidates *candidates, Suspect suspect);

// For time at `landed` that the model does not account for.
void suspects_of_time(Candidates *candidates, const Vertex *landed);
// Less likely ones, for when nearly all of the time around `landed` is there.
void suspects_of_pile(Candidates *candidates, const Vertex *landed, double surprise);
// For an event that is not time.
void suspects_of_event(Candidates *candidates, const Vertex *landed, EventKind event, bool exact);

// The likeliest reason for the instruction itself to be slow. Its score is 0 if there is none.
Suspect suspect_itself(const Candidates *candidates, const Vertex *vertex);
// The same, for its load or store alone.
Suspect suspect_access(const Candidates *candidates, const Vertex *vertex);
