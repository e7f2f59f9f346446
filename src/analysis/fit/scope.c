#include "analysis/fit/scope.h"

#include "analysis/fit/speed.h"
#include "model/landing.h"

#include <math.h>

// However many samples there are, the model's own errors remain, so they count as at most this
// many. With 150, the fit bent true misses to match details of landing; `./dev bench rivals` holds
// it.
#define MOST_EVIDENCE 40
// Where the model has the right costs, it is within about a tenth of the real speed. A shared core
// can put it much further off, so the error has the long tails of a Student's t distribution.
#define SPEED_ERROR 0.1
#define SPEED_TAIL 10
// The share of samples that is taken to land anywhere, for reasons that the model does not know.
#define STRAY_SHARE 0.05
#define MIXING_ROUNDS 4 // enough to tell phases apart, and too few to pick one lucky excerpt

static bool is_in(const Scope *scope, FunctionId function, SiteId site)
{
    return profile_site(scope->insns->profile, site)->function == function;
}

static double weight_of(const Scope *scope, FunctionId function, const Excerpt *excerpt)
{
    uint32_t steps = 0;

    for (uint32_t i = excerpt->first; i < excerpt->end; i++)
        steps += is_in(scope, function, excerpt->steps[i].site);
    return steps * excerpt->step_weight;
}

// Takes them at equal distances through the function's executions, so they spread over the run.
static void choose_excerpts(Scope *scope, FunctionId function, const GArray *excerpts)
{
    g_autofree double *weights = g_new(double, excerpts->len);
    double total = 0, passed = 0;

    for (guint i = 0; i < excerpts->len; i++)
        total += weights[i] = weight_of(scope, function, &g_array_index(excerpts, Excerpt, i));
    for (guint i = 0; i < excerpts->len && scope->excerpt_count < SCOPE_EXCERPTS; i++) {
        passed += weights[i];
        if (weights[i] > 0 && passed >= total * (scope->excerpt_count + 0.5) / SCOPE_EXCERPTS)
            scope->excerpts[scope->excerpt_count++] = &g_array_index(excerpts, Excerpt, i);
    }
}

// The latest access through each base register, until the register changes.
typedef struct {
    uint32_t slots[INSN_REG_VECTOR];
    RegSet known;
} PointerUses;

static uint32_t leader_of(const Scope *scope, const PointerUses *uses, const Insn *insn,
                          uint32_t own)
{
    if (!insn->has_memory || !(uses->known & regset_of(insn->memory.base)))
        return own;
    const ScopeSite *earlier = scope_site(scope, uses->slots[insn->memory.base]);
    const Insn *other = insn_table_get(scope->insns, earlier->site);

    return other->address_reads == insn->address_reads ? earlier->leader : own;
}

static void add_step(Scope *scope, PointerUses *uses, Step step, const Outcome *outcome)
{
    SiteId site = step.site;
    const Insn *insn = insn_table_get(scope->insns, site);

    if (scope->slot_of[site] == NO_ID) {
        scope->slot_of[site] = scope->sites->len;
        g_array_append_vals(scope->sites, &(ScopeSite){ site, .leader = scope->sites->len }, 1);
    }

    uint32_t slot = scope->slot_of[site];
    ScopeSite *known = scope_site(scope, slot);
    known->executions++;
    known->guesses += outcome->longest_miss_cycles > 0;
    known->prefetched += outcome->prefetched;
    known->mispredicts += outcome->mispredicted;
    known->taken += step.flags & STEP_TAKEN;
    known->leader = leader_of(scope, uses, insn, known->leader);
    if (insn->access_size && insn->has_memory && insn->memory.base < INSN_REG_VECTOR &&
        known->leader == slot) {
        uses->slots[insn->memory.base] = slot;
        uses->known |= regset_of(insn->memory.base);
    }
}

static void add_sites(Scope *scope, FunctionId function, const Excerpt *excerpt)
{
    PointerUses uses = { .known = 0 };

    for (uint32_t i = excerpt->first; i < excerpt->end; i++) {
        SiteId site = excerpt->steps[i].site;

        if (is_in(scope, function, site))
            add_step(scope, &uses, excerpt->steps[i], &excerpt->outcomes[i]);
        uses.known &= ~insn_table_get(scope->insns, site)->writes;
    }
}

static void add_samples(Scope *scope, const double *samples)
{
    double total = 0;

    for (guint slot = 0; slot < scope->sites->len; slot++)
        total += samples[scope_site(scope, slot)->site];
    for (guint slot = 0; slot < scope->sites->len && total > 0; slot++)
        scope_site(scope, slot)->observed = samples[scope_site(scope, slot)->site] / total;
    scope->evidence = total * MOST_EVIDENCE / (total + MOST_EVIDENCE);
}

Scope *scope_new(InsnTable *insns, FunctionId function, const GArray *excerpts,
                 const double *samples)
{
    Scope *scope = g_new0(Scope, 1);
    const Pace *counter = speed_find_counter(insns, function, excerpts);
    guint site_count = insns->profile->sites->len;

    scope->insns = insns;
    scope->sites = g_array_new(false, false, sizeof(ScopeSite));
    scope->slot_of = memset(g_new(uint32_t, site_count), 0xff, site_count * sizeof(uint32_t));
    scope->pipeline = pipeline_new(&insns->profile->machine, insns);
    choose_excerpts(scope, function, excerpts);
    for (unsigned i = 0; i < scope->excerpt_count; i++) {
        add_sites(scope, function, scope->excerpts[i]);
        scope->real_cycles[i] = counter ? speed_real_cycles(insns, counter, scope->excerpts[i]) : 0;
    }
    add_samples(scope, samples);
    return scope;
}

void scope_free(Scope *scope)
{
    g_array_unref(scope->sites);
    g_free(scope->slot_of);
    pipeline_free(scope->pipeline);
    g_free(scope);
}

Timeline scope_time(Scope *scope, unsigned excerpt, const Correction *corrections)
{
    const Excerpt *timed = scope->excerpts[excerpt];

    if (excerpt == 0)
        pipeline_rewind(scope->pipeline);
    memcpy(scope->outcomes, timed->outcomes, timed->step_count * sizeof(Outcome));
    corrections_apply(corrections, &scope->insns->profile->machine, excerpt, timed->steps,
                      scope->outcomes, timed->step_count);
    return pipeline_run(scope->pipeline, timed->steps, scope->outcomes, timed->step_count);
}

static void add_wait(Scope *scope, const Timeline *timeline, uint32_t oldest, double *cycles)
{
    double wait = timeline_cycles(timeline, oldest, oldest + 1);
    LandingSteps landing = landing_steps(timeline, scope->insns, oldest);
    uint32_t end = MIN(landing.first + landing.count, timeline->step_count);

    if (scope->slot_of[timeline->steps[oldest].site] != NO_ID)
        scope_site(scope, scope->slot_of[timeline->steps[oldest].site])->miss_cycles +=
            timeline->outcomes[oldest].miss_cycles;
    for (uint32_t step = landing.first; step < end; step++)
        if (scope->slot_of[timeline->steps[step].site] != NO_ID)
            cycles[scope->slot_of[timeline->steps[step].site]] +=
                wait * landing_chance(landing, step - landing.first);
}

// Fills in the share of one excerpt's samples that would land on each of the scope's sites.
// Returns the excerpt's cycles.
static double predict(Scope *scope, unsigned excerpt, const Correction *corrections, double *shares)
{
    Timeline timeline = scope_time(scope, excerpt, corrections);
    double cycles = DBL_MIN;

    for (uint32_t i = scope->excerpts[excerpt]->first; i < scope->excerpts[excerpt]->end; i++)
        add_wait(scope, &timeline, i, shares);
    for (guint slot = 0; slot < scope->sites->len; slot++)
        cycles += shares[slot];
    for (guint slot = 0; slot < scope->sites->len; slot++)
        shares[slot] = (1 - STRAY_SHARE) * shares[slot] / cycles + STRAY_SHARE / scope->sites->len;
    return timeline_cycles(&timeline, scope->excerpts[excerpt]->first,
                           scope->excerpts[excerpt]->end);
}

// A few excerpts cannot show how the function's time is divided among its phases. So each is
// weighted by how many of the samples it explains, by a round of expectation-maximisation.
static void mix(Scope *scope, const double *shares, double *weights)
{
    double explained[SCOPE_EXCERPTS] = { 0 };
    size_t count = scope->sites->len;

    for (guint slot = 0; slot < count; slot++) {
        ScopeSite *site = scope_site(scope, slot);

        site->predicted = 0;
        for (unsigned i = 0; i < scope->excerpt_count; i++)
            site->predicted += weights[i] * shares[i * count + slot];
        for (unsigned i = 0; i < scope->excerpt_count; i++)
            explained[i] +=
                site->observed * weights[i] * shares[i * count + slot] / site->predicted;
    }
    memcpy(weights, explained, sizeof explained);
}

// Sets the scope's slowness, if most of its samples are in excerpts whose real time is known.
static double speed_misfit(Scope *scope, const double *cycles, const double *weights)
{
    double known = 0, log_ratio = 0;

    for (unsigned i = 0; i < scope->excerpt_count; i++) {
        if (scope->real_cycles[i] > 0 && cycles[i] > 0) {
            known += weights[i];
            log_ratio += weights[i] * log(scope->real_cycles[i] / cycles[i]);
        }
    }
    scope->slowness = known > 0.5 ? exp(log_ratio / known) : 0;
    if (scope->slowness == 0)
        return 0;
    double error = log_ratio / known / SPEED_ERROR;
    return SPEED_TAIL * log1p(error * error / (2 * SPEED_TAIL));
}

double scope_misfit(Scope *scope, const Correction *corrections)
{
    g_autofree double *shares = g_new0(double, (size_t)scope->excerpt_count * scope->sites->len);
    double weights[SCOPE_EXCERPTS], cycles[SCOPE_EXCERPTS], divergence = 0;

    scope->cycles = 0;
    for (guint slot = 0; slot < scope->sites->len; slot++)
        scope_site(scope, slot)->miss_cycles = 0;
    for (unsigned i = 0; i < scope->excerpt_count; i++) {
        scope->cycles += cycles[i] =
            predict(scope, i, corrections, shares + (size_t)i * scope->sites->len);
        weights[i] = 1.0 / scope->excerpt_count;
    }
    for (int round = 0; round < MIXING_ROUNDS; round++)
        mix(scope, shares, weights);
    for (guint slot = 0; slot < scope->sites->len; slot++) {
        const ScopeSite *site = scope_site(scope, slot);

        if (site->observed > 0)
            divergence += site->observed * log(site->observed / site->predicted);
    }
    scope->divergence = divergence;
    return scope->evidence * divergence + speed_misfit(scope, cycles, weights);
}
