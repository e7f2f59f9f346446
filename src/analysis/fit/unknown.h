// The things that the model guessed, and that the samples may correct.
#pragma once

#include "analysis/fit/scope.h"

typedef enum {
    UNKNOWN_MISS,       // how long an access waits for a line that is new to the window
    UNKNOWN_SWEEP,      // the same for one that the hardware prefetches
    UNKNOWN_PREDICTION, // how much a branch loses to mispredictions
    UNKNOWN_COST,       // how long a slow instruction takes, which depends on the core and the data
} UnknownKind;

typedef struct {
    uint32_t slot; // in the scope; for misses, the leader's
    UnknownKind kind;
    double doublings; // of the model's own guess; negative for halvings
    double stake;     // how many of the scope's samples it could bear on
} Unknown;

static inline bool unknown_is_miss(const Unknown *unknown)
{
    return unknown->kind == UNKNOWN_MISS || unknown->kind == UNKNOWN_SWEEP;
}

enum { MOST_UNKNOWNS = 8 };

typedef struct {
    Unknown all[MOST_UNKNOWNS];
    unsigned count;
} Unknowns;

// Those with the largest stakes, at the model's own guess. The scope must have its prediction.
Unknowns unknowns_find(const Scope *scope);
// Sets the unknowns' parts of their sites' corrections. `spread` is their miss_spread.
void unknowns_apply(const Unknowns *unknowns, const Scope *scope, double spread,
                    Correction *corrections);
// How unlikely their values were before the samples were seen, in the unit of scope_misfit().
double unknowns_surprise(const Unknowns *unknowns);
