#include "analysis/fit/rival.h"

#include "analysis/fit/culprits.h"

#define QUEUEING_DOUBLINGS 2 // more than the step from one level of memory to the next explains

static Culprits *find_culprits(Scope *scope, const Unknowns *unknowns, Correction *corrections)
{
    unknowns_apply(unknowns, scope, 0, corrections);
    return culprits_find(scope, corrections);
}

// The rival is the instruction that gains most, unless it uses the same record.
static void note_rival(const Scope *scope, const Culprits *best, const Culprits *other,
                       FitDoubt *doubts)
{
    guint rival = culprits_gainer(scope, best, other);

    for (guint slot = 0; slot < scope->sites->len; slot++) {
        FitDoubt *doubt = &doubts[scope_site(scope, slot)->site];

        if (doubt->has_rival || other->by_slot[slot].share >= best->by_slot[slot].share / 2 ||
            scope_site(scope, slot)->leader == scope_site(scope, rival)->leader)
            continue;
        doubt->has_rival = true;
        doubt->rival = scope_site(scope, rival)->site;
        doubt->rival_cause = cause_largest(other->by_slot[rival].by_cause);
    }
}

// Of the close solutions, the one that takes an unknown furthest in a direction; 0 is the best one.
static guint furthest(const GArray *solutions, unsigned unknown, double direction)
{
    const Solution *all = (const Solution *)solutions->data;
    guint found = 0;

    for (guint i = 1; i < solutions->len && all[i].loss < all[0].loss + SEARCH_CLOSE_LOSS; i++)
        if (direction * (all[i].unknowns.all[unknown].doublings -
                         all[found].unknowns.all[unknown].doublings) >
            0)
            found = i;
    return found;
}

// Misses queue behind each other in the memory system, which the model does not have. So where one
// access has to wait far longer than was guessed, another that has more samples may be the reason.
static void note_queueing(const Scope *scope, const Unknowns *best, FitDoubt *doubts)
{
    const Unknown *sampled = &best->all[0];

    for (unsigned i = 1; i < best->count && unknown_is_miss(sampled); i++) {
        const Unknown *slowed = &best->all[i];

        if (!unknown_is_miss(slowed) || slowed->doublings < sampled->doublings + QUEUEING_DOUBLINGS)
            continue;
        for (guint slot = 0; slot < scope->sites->len; slot++) {
            FitDoubt *doubt = &doubts[scope_site(scope, slot)->site];

            if (scope_site(scope, slot)->leader != slowed->slot || doubt->has_rival)
                continue;
            doubt->has_rival = true;
            doubt->rival = scope_site(scope, sampled->slot)->site;
            doubt->rival_cause = CAUSE_CACHE_MISS;
        }
    }
}

void rivals_note(Scope *scope, const GArray *solutions, Correction *corrections, FitDoubt *doubts)
{
    const Solution *all = (const Solution *)solutions->data;
    g_autofree bool *wanted = g_new0(bool, solutions->len);
    g_autofree Culprits *best = NULL;

    for (unsigned unknown = 0; unknown < all[0].unknowns.count; unknown++)
        wanted[furthest(solutions, unknown, 1)] = wanted[furthest(solutions, unknown, -1)] = true;
    for (guint i = 1; i < solutions->len; i++) {
        g_autofree Culprits *other =
            wanted[i] ? find_culprits(scope, &all[i].unknowns, corrections) : NULL;

        if (!other)
            continue;
        best = best ?: find_culprits(scope, &all[0].unknowns, corrections);
        note_rival(scope, best, other, doubts);
    }
    note_queueing(scope, &all[0].unknowns, doubts);
}
