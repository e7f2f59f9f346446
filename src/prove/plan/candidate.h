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
    bool is_next_suspect;   // it is tested because another was acquitted
    // SiteId: for a miss, the other accesses of its source line that a fix would change too.
    GArray *companions;
    GArray *copies;         // SiteId, within one object
    ReferenceScope around;  // its innermost loop or else its function, and where its samples land
    ReferenceScope landing; // where the samples for its mispredictions would land
    ReferenceScope binary;  // all of its object
} Candidate;

Candidate *candidate_new(const Report *report, const Loops *loops, SiteId site,
                         const char *location);
void candidate_free(Candidate *candidate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Candidate, candidate_free)

static inline Cause candidate_cause(const Candidate *candidate)
{
    return candidate->finding ? candidate->finding->cause : CAUSE_UNKNOWN;
}

static inline double candidate_blame(const Candidate *candidate)
{
    return candidate->finding ? candidate->finding->share : 0;
}

// Whether its experiments change that instruction too.
bool candidate_covers(const Candidate *candidate, SiteId site);
// Whether that instruction is in the code around it.
bool candidate_surrounds(const Candidate *candidate, SiteId site);

typedef enum { EXTENT_COPIES, EXTENT_ALONE, EXTENT_LINE } PatchExtent;

// Adds the instruction to the patch, and as many of the others as it can.
PatchResult candidate_patch(const Candidate *candidate, PatchExtent extent, uint64_t bias,
                            Patch *patch);
// The part of its blame that is on the copies which a patch, of bias 0, changes.
double candidate_part_changed(const Candidate *candidate, const Patch *patch);
// Its part of the blame that lands in the scope, or anywhere for NULL, for the causes whose bits
// are set.
double candidate_part_of_blame(const Candidate *candidate, unsigned causes, Scope *scope);
// The share of the run that is blamed on the code around it, for such causes.
double candidate_blame_around(const Candidate *candidate, unsigned causes);
