#include "analysis/fit/culprits.h"

#include "model/path.h"

#include <math.h>

Culprits *culprits_find(Scope *scope, const Correction *corrections)
{
    g_autoptr(GArray) charges = g_array_new(false, false, sizeof(PathCharge));
    Culprits *culprits = g_malloc0(sizeof(Culprits) + scope->sites->len * sizeof(PathShare));

    for (unsigned i = 0; i < scope->excerpt_count; i++) {
        Timeline timeline = scope_time(scope, i, corrections);

        culprits->cycles[i] = fmax(path_walk(&timeline, (PathSpan){ .end = timeline.step_count },
                                             scope->insns, NULL, g_array_set_size(charges, 0)),
                                   1);
        for (guint n = 0; n < charges->len; n++) {
            Charge charge = g_array_index(charges, PathCharge, n).charge;
            uint32_t slot = scope->slot_of[charge.culprit];
            double share = charge.cycles / culprits->cycles[i] / scope->excerpt_count;

            if (slot == NO_ID)
                continue;
            culprits->by_slot[slot].share += share;
            culprits->by_slot[slot].by_cause[charge.cause] += share;
        }
    }
    return culprits;
}

guint culprits_gainer(const Scope *scope, const Culprits *before, const Culprits *after)
{
    guint gainer = 0;

    for (guint slot = 0; slot < scope->sites->len; slot++) {
        if (after->by_slot[slot].share - before->by_slot[slot].share >
            after->by_slot[gainer].share - before->by_slot[gainer].share)
            gainer = slot;
    }
    return gainer;
}
