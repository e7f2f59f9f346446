// Says which of a scope's instructions the critical paths of its excerpts go through.
#pragma once

#include "analysis/fit/scope.h"

// One of the scope's sites, as a share of the paths.
typedef struct {
    double share, by_cause[CAUSE_COUNT];
} PathShare;

typedef struct {
    double cycles[SCOPE_EXCERPTS];
    PathShare by_slot[];
} Culprits;

// The caller frees the result.
Culprits *culprits_find(Scope *scope, const Correction *corrections);
// The slot whose share is most above what it was before.
guint culprits_gainer(const Scope *scope, const Culprits *before, const Culprits *after);
