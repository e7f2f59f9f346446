#include "analysis/fit/crowding.h"

#include "model/cache.h"
#include "model/hierarchy.h"

// The extra wait needs both accesses, and ends if either is fixed. So each answers for half.
#define CROWDER_PART 0.5

// Adds to `waits`, by slot, the cycles for which its misses hold a buffer. Returns the excerpts'
// cycles.
static double add_waits(Scope *scope, const Correction *corrections, double *waits)
{
    double cycles = 0;

    for (unsigned i = 0; i < scope->excerpt_count; i++) {
        const Excerpt *excerpt = scope->excerpts[i];
        Timeline timeline = scope_time(scope, i, corrections);

        cycles += timeline_time_after(&timeline, excerpt->end) -
                  timeline_time_after(&timeline, excerpt->first);
        for (uint32_t step = excerpt->first; step < excerpt->end; step++) {
            uint32_t slot = scope->slot_of[timeline.steps[step].site];

            if (slot != NO_ID)
                waits[slot] += timeline.outcomes[step].miss_cycles;
        }
    }
    return cycles;
}

// An access that holds more than one buffer on average is a stream, and one that holds fewer waits
// for each of its misses in turn.
void crowding_find(Scope *scope, const Footprints *footprints, const Correction *corrections,
                   Crowding *by_site)
{
    const Machine *machine = &scope->insns->profile->machine;
    g_autofree double *waits = g_new0(double, scope->sites->len);
    double cycles = add_waits(scope, corrections, waits);
    guint heaviest = 0;

    for (guint slot = 0; slot < scope->sites->len; slot++)
        heaviest = waits[slot] > waits[heaviest] ? slot : heaviest;

    SiteId stream = scope_site(scope, heaviest)->site;
    for (guint slot = 0; slot < scope->sites->len && waits[heaviest] > cycles; slot++) {
        const ScopeSite *site = scope_site(scope, slot);
        double lines = footprints_lines(footprints, site->site);
        Level home = level_holding(machine, lines * LINE_BYTES);
        double alone = level_cycles(machine, home);
        double fitted = machine->l1_cycles + waits[slot] / site->executions;

        if (waits[slot] <= cycles && home != LEVEL_MEMORY && fitted > alone &&
            footprints_lines_are_settled(footprints, site->site) &&
            footprints_lines(footprints, stream) > 2 * lines)
            by_site[site->site] =
                (Crowding){ stream, (float)(CROWDER_PART * (1 - alone / fitted)) };
    }
}
