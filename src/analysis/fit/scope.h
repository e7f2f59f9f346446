// One hot function, with some excerpts that run it. It says how well a set of corrections makes
// the model predict where the function's samples landed.
#pragma once

#include "analysis/fit/pilot.h"
#include "model/pipeline.h"

// One of its instructions that the excerpts run.
typedef struct {
    SiteId site;
    double observed;    // its share of the scope's samples
    double predicted;   // the same by the model, as of the last scope_misfit()
    double miss_cycles; // for which its misses held a buffer, likewise
    // In the excerpts, without corrections.
    uint32_t executions, guesses, prefetched, mispredicts, taken;
    // The slot of the first access through the same pointer, which may be its own. The fields of
    // one record are cached alike.
    uint32_t leader;
} ScopeSite;

enum { SCOPE_EXCERPTS = 8 };

typedef struct {
    InsnTable *insns;
    const Excerpt *excerpts[SCOPE_EXCERPTS];
    unsigned excerpt_count;
    double real_cycles[SCOPE_EXCERPTS]; // 0 where it is not known
    double divergence; // of the predicted landings from the samples, in nats a sample
    double slowness;   // real time over the model's, as of the last scope_misfit(); 0 if not known
    double cycles;     // of all the excerpts, likewise
    GArray *sites;     // ScopeSite
    uint32_t *slot_of; // by site: its index in `sites`, or NO_ID
    double evidence;   // how many samples of a perfect model its samples are worth
    Pipeline *pipeline;
    Outcome outcomes[EXCERPT_MOST_STEPS];
} Scope;

// `samples` has the number of skidded samples at each site.
Scope *scope_new(InsnTable *insns, FunctionId function, const GArray *excerpts,
                 const double *samples);
void scope_free(Scope *scope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scope, scope_free)

// The negative log-likelihood of the samples, less that of a perfect prediction.
double scope_misfit(Scope *scope, const Correction *corrections);
// Times one of the excerpts. The result lasts until the next call.
Timeline scope_time(Scope *scope, unsigned excerpt, const Correction *corrections);

static inline ScopeSite *scope_site(const Scope *scope, uint32_t slot)
{
    return &g_array_index(scope->sites, ScopeSite, slot);
}
