// An instruction that is to be tested, with all its copies or with the rest of its group.
#pragma once

#include "arch/x86/variant/patch.h"
#include "prove/plan/group.h"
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
    Group *group;           // NULL unless it stands for a hotspot
    const char *location;   // as given to --prove-at, else NULL
    bool is_next_suspect;   // it is tested because another was acquitted
    GArray *copies;         // SiteId, within one object
    ReferenceScope around;  // its innermost loop or else its function, and where its samples land
    ReferenceScope landing; // where the samples for its mispredictions would land
    ReferenceScope binary;  // all of its object
    Scope *line;            // the sites of a group that is a line, else NULL
    GArray *library_sites; // SiteId: where its samples land in other objects, which `around` counts
} Candidate;

Candidate *candidate_new(const Report *report, const Loops *loops, SiteId site,
                         const char *location);
// It takes the group over.
Candidate *candidate_of_group(const Report *report, const Loops *loops, Group *group);
void candidate_free(Candidate *candidate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Candidate, candidate_free)

static inline Cause candidate_cause(const Candidate *candidate)
{
    if (candidate->group)
        return candidate->group->hotspot->cause;
    return candidate->finding ? candidate->finding->cause : CAUSE_UNKNOWN;
}

static inline double candidate_blame(const Candidate *candidate)
{
    if (candidate->group)
        return candidate->group->blame;
    return candidate->finding ? candidate->finding->share : 0;
}

// The reference's sites with those in libraries, wherever the snapshot has these. They too are
// given as their address less `bias`. The caller frees it.
Scope *candidate_scope_in(const Candidate *candidate, const ReferenceScope *reference,
                          const Snapshot *snapshot, uint64_t bias);
// Whether its experiments change that instruction too.
bool candidate_covers(const Candidate *candidate, SiteId site);
// Whether that instruction is in the code around it.
bool candidate_surrounds(const Candidate *candidate, SiteId site);

typedef enum { EXTENT_COPIES, EXTENT_ONE_PER_LOOP, EXTENT_ALONE } PatchExtent;

// Adds the instruction to the patch, and as many of the others as it can.
PatchResult candidate_patch(const Candidate *candidate, PatchExtent extent, uint64_t bias,
                            Patch *patch);
// The part of its blame that is on the copies which a patch, of bias 0, changes.
double candidate_part_changed(const Candidate *candidate, const Patch *patch);
// Its part of the blame that lands in the scope, or anywhere for NULL, for the causes whose bits
// are set.
double candidate_part_of_blame(const Candidate *candidate, unsigned causes, Scope *scope);
// The share of the run that lands in the scope and has such a cause, whatever its culprit.
double candidate_blame_in(const Candidate *candidate, unsigned causes, Scope *scope);
