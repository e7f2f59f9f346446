#include "analysis/fit/overlap.h"

#include "analysis/fit/culprits.h"

// Each stall takes a trial, and the report says little about the confidence of a smaller one.
#define LEAST_RUN_SHARE 0.04
// Of its share. The benchmarks count a finding as wrong if its real fix saves less.
#define LEAST_SAVED_PART (1.0 / 3)

// One that ends when the instruction alone is made cheap. A mispredicted branch is not among them:
// the model credits its removal with far more than real loops gain.
static bool is_stall(const PathShare *share)
{
    Cause cause = cause_largest(share->by_cause);

    return cause_is_miss(cause) || cause == CAUSE_DIVIDE || cause == CAUSE_ATOMIC;
}

// A fix changes all the fields of a record, and all the copies of a source line.
static bool is_fixed_with(const Scope *scope, guint slot, guint first)
{
    const Profile *profile = scope->insns->profile;
    const ScopeSite *one = scope_site(scope, slot), *other = scope_site(scope, first);
    const Frame *line = profile_source_frame(profile, one->site);
    const Frame *first_line = profile_source_frame(profile, other->site);

    return one->leader == other->leader || frame_has_line_of(line, first_line);
}

// Marks them as removed, and returns their share of the paths.
static double remove_stall(const Scope *scope, const Culprits *fitted, guint first,
                           Correction *corrections)
{
    double share = 0;

    for (guint slot = 0; slot < scope->sites->len; slot++) {
        bool removed = is_fixed_with(scope, slot, first);

        corrections[scope_site(scope, slot)->site].removed = removed;
        share += removed ? fitted->by_slot[slot].share : 0;
    }
    return share;
}

static double saved_share(const Scope *scope, const Culprits *before, const Culprits *after)
{
    double saved = 0;

    for (unsigned i = 0; i < scope->excerpt_count; i++)
        saved += (1 - after->cycles[i] / before->cycles[i]) / scope->excerpt_count;
    return saved;
}

// Returns the site that would set the pace next, or NO_ID if the removal saves enough.
static SiteId next_limit(Scope *scope, const Culprits *fitted, double share,
                         const Correction *corrections)
{
    g_autofree Culprits *without = culprits_find(scope, corrections);

    return saved_share(scope, fitted, without) < LEAST_SAVED_PART * share
               ? scope_site(scope, culprits_gainer(scope, fitted, without))->site
               : NO_ID;
}

void overlaps_note(Scope *scope, double run_share, Correction *corrections, FitDoubt *doubts)
{
    if (run_share < LEAST_RUN_SHARE)
        return;
    g_autofree Culprits *fitted = culprits_find(scope, corrections);
    g_autofree bool *tried = g_new0(bool, scope->sites->len);
    double own = 0;

    for (guint slot = 0; slot < scope->sites->len; slot++)
        own += fitted->by_slot[slot].share;
    for (guint first = 0; first < scope->sites->len; first++) {
        if (tried[first] || !is_stall(&fitted->by_slot[first]))
            continue;
        double share = remove_stall(scope, fitted, first, corrections);
        SiteId next = share * run_share >= LEAST_RUN_SHARE * own
                          ? next_limit(scope, fitted, share, corrections)
                          : NO_ID;

        for (guint slot = 0; slot < scope->sites->len; slot++) {
            SiteId site = scope_site(scope, slot)->site;

            if (corrections[site].removed && next != NO_ID && is_stall(&fitted->by_slot[slot])) {
                doubts[site].hides_other_work = true;
                doubts[site].next_limit = next;
            }
            tried[slot] |= corrections[site].removed;
            corrections[site].removed = false;
        }
    }
}
