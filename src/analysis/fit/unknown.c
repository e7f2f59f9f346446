#include "analysis/fit/unknown.h"

#include "model/cost.h"

#include <math.h>

#define LEAST_STAKE 0.02   // under one of the samples that a scope counts as
#define DISTANT_STAKE 0.25 // it only ranks the unknowns, when there are too many

// What one doubling costs. A line's place is the weakest guess: the levels are 3 to 5 times apart.
// A sweep's cost and the slow instructions were measured on the host. Later doublings cost less,
// since a guess that is wrong at all is often wrong by a whole level.
static const double surprise_of_doubling[] = {
    [UNKNOWN_MISS] = 1,
    [UNKNOWN_SWEEP] = 2,
    [UNKNOWN_PREDICTION] = 2,
    [UNKNOWN_COST] = 4,
};

// The samples that landed just after it, or that the model expects there. A load that misses is
// the oldest instruction for a while, and a misprediction shows on the path that follows.
static void add_stakes(const Scope *scope, const Excerpt *excerpt, double *stakes)
{
    for (uint32_t i = excerpt->first; i < excerpt->end; i++) {
        uint32_t slot = scope->slot_of[excerpt->steps[i].site];

        for (uint32_t next = i + 1; slot != NO_ID && next < MIN(i + 3, excerpt->step_count);
             next++) {
            uint32_t landed = scope->slot_of[excerpt->steps[next].site];

            if (landed != NO_ID)
                stakes[slot] += fmax(scope_site(scope, landed)->observed,
                                     scope_site(scope, landed)->predicted) /
                                scope_site(scope, landed)->executions;
        }
    }
}

static void offer(Unknowns *unknowns, Unknown unknown)
{
    unsigned at = unknowns->count;

    if (unknown.stake < LEAST_STAKE)
        return;
    unknowns->count = MIN(at + 1, MOST_UNKNOWNS);
    for (; at && unknowns->all[at - 1].stake < unknown.stake; at--)
        if (at < MOST_UNKNOWNS)
            unknowns->all[at] = unknowns->all[at - 1];
    if (at < MOST_UNKNOWNS)
        unknowns->all[at] = unknown;
}

// A store's miss, or a miss behind another, shows far from the instruction. So the accesses that
// meet new lines also share a stake wherever the samples are.
static void offer_misses(const Scope *scope, const double *nearby, Unknowns *unknowns)
{
    g_autofree Unknown *by_leader = g_new0(Unknown, scope->sites->len);
    double all_guesses = 0;

    for (guint slot = 0; slot < scope->sites->len; slot++)
        all_guesses += scope_site(scope, slot)->guesses;
    for (guint slot = 0; slot < scope->sites->len; slot++) {
        const ScopeSite *site = scope_site(scope, slot);
        Unknown *unknown = &by_leader[site->leader];

        if (!site->guesses)
            continue;
        unknown->slot = site->leader;
        unknown->kind = site->prefetched > site->guesses / 2 ? UNKNOWN_SWEEP : unknown->kind;
        unknown->stake += nearby[slot] + DISTANT_STAKE * site->guesses / all_guesses;
    }
    for (guint slot = 0; slot < scope->sites->len; slot++)
        offer(unknowns, by_leader[slot]);
}

// The samples for a misprediction land behind the first slow instruction that follows, wherever
// that is. So the branches also share a stake.
static void offer_predictions(const Scope *scope, const double *nearby, Unknowns *unknowns)
{
    double all_mispredicts = 0;

    for (guint slot = 0; slot < scope->sites->len; slot++)
        all_mispredicts += scope_site(scope, slot)->mispredicts;
    for (guint slot = 0; slot < scope->sites->len; slot++) {
        double mispredicts = scope_site(scope, slot)->mispredicts;

        if (mispredicts > 0)
            offer(unknowns,
                  (Unknown){ slot, UNKNOWN_PREDICTION, 0,
                             nearby[slot] + DISTANT_STAKE * mispredicts / all_mispredicts });
    }
}

// A lock is not among these: it was timed on the host, and takes as long whatever the data.
static void offer_costs(const Scope *scope, const double *nearby, Unknowns *unknowns)
{
    for (guint slot = 0; slot < scope->sites->len; slot++) {
        const Insn *insn = insn_table_get(scope->insns, scope_site(scope, slot)->site);
        Cause cause = cost_of(&scope->insns->profile->machine, insn).cause;

        if (cause != CAUSE_LATENCY && cause != CAUSE_SYSCALL && !insn->locked)
            offer(unknowns, (Unknown){ slot, UNKNOWN_COST, 0, nearby[slot] });
    }
}

Unknowns unknowns_find(const Scope *scope)
{
    g_autofree double *stakes = g_new0(double, scope->sites->len);
    Unknowns unknowns = { .count = 0 };

    for (unsigned i = 0; i < scope->excerpt_count; i++)
        add_stakes(scope, scope->excerpts[i], stakes);
    offer_misses(scope, stakes, &unknowns);
    offer_predictions(scope, stakes, &unknowns);
    offer_costs(scope, stakes, &unknowns);
    return unknowns;
}

// No predictor does worse than tossing a coin, or than repeating the last direction, which misses
// twice for each time that a branch goes its rarer way.
static double worst_mispredict_rate(const Scope *scope, const ScopeSite *site)
{
    if (insn_table_get(scope->insns, site->site)->flow != FLOW_CONDITIONAL)
        return 0.5;
    return fmin(2.0 * MIN(site->taken, site->executions - site->taken) / site->executions, 0.5);
}

// What the worst rate leaves of the factor lengthens each flush, up to twice. The host's probe has
// the cheapest one: a conditional branch in a loop that stays decoded.
static void scale_mispredicts(const Scope *scope, const ScopeSite *site, double factor,
                              Correction *correction)
{
    double rate = (double)site->mispredicts / site->executions;
    double worst = worst_mispredict_rate(scope, site);

    correction->dropped_mispredicts = (float)fmax(1 - factor, 0);
    correction->added_mispredicts =
        rate < worst ? (float)fmax((fmin(rate * factor, worst) - rate) / (1 - rate), 0) : 0;
    correction->extra_flush_cycles = (float)(scope->insns->profile->machine.mispredict_cycles *
                                             CLAMP(rate * factor / fmax(worst, rate) - 1, 0, 1));
}

static void scale_misses(const Scope *scope, const Unknown *unknown, double spread,
                         Correction *corrections)
{
    for (guint slot = 0; slot < scope->sites->len; slot++) {
        if (scope_site(scope, slot)->leader == unknown->slot) {
            corrections[scope_site(scope, slot)->site].miss_doublings = (float)unknown->doublings;
            corrections[scope_site(scope, slot)->site].miss_spread = (float)spread;
        }
    }
}

void unknowns_apply(const Unknowns *unknowns, const Scope *scope, double spread,
                    Correction *corrections)
{
    const Machine *machine = &scope->insns->profile->machine;

    for (unsigned i = 0; i < unknowns->count; i++) {
        const Unknown *unknown = &unknowns->all[i];
        const ScopeSite *site = scope_site(scope, unknown->slot);
        double factor = exp2(unknown->doublings);

        if (unknown_is_miss(unknown))
            scale_misses(scope, unknown, spread, corrections);
        else if (unknown->kind == UNKNOWN_PREDICTION)
            scale_mispredicts(scope, site, factor, &corrections[site->site]);
        else
            corrections[site->site].extra_latency =
                (float)(fmax(factor - 1, 0) *
                        cost_of(machine, insn_table_get(scope->insns, site->site)).latency);
    }
}

double unknowns_surprise(const Unknowns *unknowns)
{
    double surprise = 0;

    for (unsigned i = 0; i < unknowns->count; i++)
        surprise += surprise_of_doubling[unknowns->all[i].kind] *
                    log2(1 + fabs(unknowns->all[i].doublings));
    return surprise;
}
