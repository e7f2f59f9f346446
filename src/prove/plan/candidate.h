// An instruction that is to be tested, with all its copies.
#pragma once

#include "arch/x86/variant/patch.h"
#include "flow/loops.h"
#include "prove/replay/loaded.h"
#include "report/report.h"

// Code whose share of the whole run is known from the samples.
typedef struct {
    Scope *sites;
    double share, share_error;
} ReferenceScope;

typedef struct {
    const Report *report;
    const Loops *loops;
    SiteId site;
    Insn insn;              // all zeros if its code is unavailable
    const Finding *finding; // NULL if it has no blame
    const char *location;   // as given to --prove-at, else NULL
    GArray *copies;         // SiteId, within one object
    ReferenceScope around;  // its innermost loop or else its function, and where its samples land
    ReferenceScope landing; // where the samples for its mispredictions would land
} Candidate;

Candidate *candidate_new(const Report *report, const Loops *loops, SiteId site,
                         const char *location);
void candidate_free(Candidate *candidate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Candidate, candidate_free)

static inline Cause candidate_cause(const Candidate *candidate)
{
    return candidate->finding ? candidate->finding->cause : CAUSE_UNKNOWN;
}

// Adds the instruction to the patch, and unless `alone` all the copies that it can.
PatchResult candidate_patch(const Candidate *candidate, bool alone, uint64_t bias, Patch *patch);
// The part of its blame that is on the copies which a patch, of bias 0, changes.
double candidate_part_changed(const Candidate *candidate, const Patch *patch);
// Its part of the blame that lands in the scope, or anywhere for NULL, for the causes whose bits
// are set.
double candidate_part_of_blame(const Candidate *candidate, unsigned causes, Scope *scope);
// The share of the run that is blamed on the code around it, for such causes.
double candidate_blame_around(const Candidate *candidate, unsigned causes);
