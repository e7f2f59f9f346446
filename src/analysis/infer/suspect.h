// The instructions that could have caused the samples at one place, each with a score.
//
// A score is how well a suspect fits, times the chance that it ran just then. A load from a
// scattered address directly before the samples scores 1.
#pragma once

#include "analysis/infer/graph.h"
#include "analysis/state/note.h"
#include "model/facts.h"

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
// For precise samples at `landed`: the instructions before it that could have made it wait.
void suspects_of_exact(Candidates *candidates, const Vertex *landed);
// Less likely ones, for when nearly all of the time around `landed` is there.
void suspects_of_pile(Candidates *candidates, const Vertex *landed, double surprise);
// For an event that is not time.
void suspects_of_event(Candidates *candidates, const Vertex *landed, EventKind event, bool exact);

// The likeliest reason for the instruction itself to be slow. Its score is 0 if there is none.
Suspect suspect_itself(const Candidates *candidates, const Vertex *vertex);
// The same, for its load or store alone.
Suspect suspect_access(const Candidates *candidates, const Vertex *vertex);
