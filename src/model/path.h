// Walks a timeline's critical path. At each cycle the path is in one edge, which names a culprit
// and a cause, and one instruction is the oldest, which says where a sample would land.
#pragma once

#include "model/facts.h"
#include "model/pipeline.h"

typedef struct {
    SiteId landing; // or NO_ID, past the last step
    Charge charge;
} PathCharge;

// The part of a timeline that counts. The steps around it fill the pipeline and keep it full.
typedef struct {
    uint32_t first, end;
    bool spreads; // a short wait's samples are spread over a retire group (model/landing.h)
    bool sampled; // short edges are sampled, not all counted
} PathSpan;

// Adds producers and feeders to the facts, and appends PathCharges. Returns the span's cycles.
// The timeline's steps must have been counted in the facts, unless those are NULL.
double path_walk(const Timeline *timeline, PathSpan span, InsnTable *insns, Facts *facts,
                 GArray *charges);
// Moves the charges to the facts, times `weight`.
void path_settle(GArray *charges, double weight, Facts *facts);
// Both, for a whole timeline.
void path_charge(const Timeline *timeline, InsnTable *insns, double weight, Facts *facts);
