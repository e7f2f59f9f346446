#include "analysis/fit/crowding.h"

#include "model/cache.h"
#include "model/hierarchy.h"

// The extra wait needs both accesses, and ends if either is fixed. So each answers for half.
#define CROWDER_PART 0.5

// An access that holds more than one buffer on average is a stream, and one that holds fewer waits
// for each of its misses in turn.
void crowding_find(const Scope *scope, const Footprints *footprints, Crowding *by_site)
{
    const Machine *machine = &scope->insns->profile->machine;
    const ScopeSite *stream = scope_site(scope, 0);

    for (guint slot = 0; slot < scope->sites->len; slot++) {
        if (scope_site(scope, slot)->miss_cycles > stream->miss_cycles)
            stream = scope_site(scope, slot);
    }
    for (guint slot = 0; slot < scope->sites->len && stream->miss_cycles > scope->cycles; slot++) {
        const ScopeSite *site = scope_site(scope, slot);
        double lines = footprints_lines(footprints, site->site);
        Level home = level_holding(machine, lines * LINE_BYTES);
        double alone = level_cycles(machine, home);
        double fitted = machine->l1_cycles + site->miss_cycles / site->executions;

        if (site->miss_cycles <= scope->cycles && home != LEVEL_MEMORY && fitted > alone &&
            footprints_lines_are_settled(footprints, site->site) &&
            footprints_lines(footprints, stream->site) > 2 * lines)
            by_site[site->site] =
                (Crowding){ stream->site, (float)(CROWDER_PART * (1 - alone / fitted)) };
    }
}
