// Follows a synthetic trace's loads and stores: which store feeds which load, and how each
// instruction's address changes from one execution to the next.
#pragma once

#include "analysis/infer/graph.h"
#include "analysis/infer/values.h"
#include "analysis/state/note.h"
#include "model/outcome.h"

#define TRACKED_ACCESSES 32 // older stores have mostly left the store buffer

typedef struct {
    Vertex *vertex;
    uint32_t step;
    Value address, value;
} PastAccess;

typedef struct {
    PastAccess ring[TRACKED_ACCESSES];
    uint32_t count;
} Past;

// Starts out all zero but for `profile`.
typedef struct {
    const Profile *profile;
    Values values;
    Past stores, accesses;
    uint32_t trace; // counts from 1
} Tracker;

// Starts a trace at `start`. With `set_up`, the code before it first sets the registers, so that
// a pointer to a global can be told for one.
void tracker_start(Tracker *tracker, InsnTable *insns, SiteId start, bool set_up);
// Adds to the vertex's `accesses`, and returns what the model needs to know of the step.
Outcome tracker_step(Tracker *tracker, Vertex *vertex, uint32_t step);
// After a call whose callee the trace leaves out.
void tracker_skip_callee(Tracker *tracker, const Vertex *call);

AddressKind vertex_address_kind(const Profile *profile, const Vertex *vertex);
// Whether its address moves by the same amount each time.
bool vertex_strides(const Vertex *vertex);
