#include "analysis/infer/model.h"

#include "analysis/infer/memory.h"

// These are judgements; suspect.c explains the names in brackets.

// The model is believed up to twice what it predicts, as for a trace. With four times, it takes
// samples that belong to a miss [tui-fused-arrow, worker-progress].
#define TRUST_FACTOR 2.0
#define NEARBY_STEPS 8     // about what the widest cores retire in one cycle
#define LEAST_CYCLES 0.125 // that an instruction takes on average in a loop, on those cores
// A chain clears a lock if it takes this much of the model's cycles around the lock, and has this
// much of the samples [stdio-counts-lock-hides-chain].
#define SETS_THE_PACE 0.9
#define CHAIN_SHOWS 0.05
#define ONE_PLACE_OFF 0.5 // cores differ in which of two neighbours they report, so each gets half

// The code that usually runs just before and after a site.
typedef struct {
    const Vertex *vertices[2 * NEARBY_STEPS + 1];
    size_t count;
} Stretch;

static const SiteFacts *facts_at(const Candidates *candidates, const Vertex *vertex)
{
    return candidates->facts->by_site[vertex->site];
}

static const Vertex *usually_before(const Candidates *candidates, const Vertex *vertex)
{
    const GArray *before = facts_at(candidates, vertex)->predecessors;

    return before->len ? candidates->graph->of_site[g_array_index(before, Neighbour, 0).site]
                       : NULL;
}

static const Vertex *usually_after(const Candidates *candidates, const Vertex *vertex)
{
    return graph_vertex(candidates->graph, vote_site(&facts_at(candidates, vertex)->next));
}

static Stretch stretch_around(const Candidates *candidates, const Vertex *middle)
{
    Stretch stretch = { { middle }, facts_at(candidates, middle) != NULL };
    const Vertex *before = stretch.count ? middle : NULL, *after = before;

    for (int i = 0; i < NEARBY_STEPS; i++) {
        if (before && (before = usually_before(candidates, before)))
            stretch.vertices[stretch.count++] = before;
        if (after && (after = usually_after(candidates, after)))
            stretch.vertices[stretch.count++] = after;
    }
    return stretch;
}

// Whether the model knows all that decides the time of the instruction before the vertex.
static bool is_foreseeable(const Candidates *candidates, const Vertex *vertex)
{
    const Vertex *before = usually_before(candidates, vertex);

    if (!before || !before->insn->length || before->insn->stores || vertex->insn->op == OP_STRING)
        return false;
    return !before->insn->loads ||
           vertex_address_kind(candidates->graph->profile, before) == ADDRESS_STACK;
}

// Nothing says how often code ran, so its foreseeable instructions must give the rate of exchange
// between samples and cycles.
static double predicted_share(const Candidates *candidates, const Vertex *landed)
{
    Stretch stretch = stretch_around(candidates, landed);
    double share = 0, cycles = 0, least_cycles = 0;

    for (size_t i = 0; i < stretch.count; i++) {
        const SiteFacts *facts = facts_at(candidates, stretch.vertices[i]);

        if (stretch.vertices[i] != landed && is_foreseeable(candidates, stretch.vertices[i])) {
            share += stretch.vertices[i]->share / (double)facts->executions;
            cycles += facts->landing_cycles / (double)facts->executions;
            least_cycles += landed->loops ? LEAST_CYCLES : 1;
        }
    }
    return cycles > 0
               ? facts_at(candidates, landed)->landing_cycles * share / MAX(cycles, least_cycles)
               : 0;
}

static bool follows_unseen_callee(const Candidates *candidates, const Vertex *vertex)
{
    const Vertex *before = usually_before(candidates, vertex);

    return before && before->insn->flow == FLOW_CALL && before->next == vertex;
}

static double cycles_each(const SiteFacts *facts)
{
    return facts->executions ? facts->landing_cycles / (double)facts->executions : 0;
}

// A short loop comes round more than once in a stretch.
static Stretch without_repeats(Stretch stretch)
{
    size_t kept = 0;

    for (size_t i = 0, earlier; i < stretch.count; i++) {
        for (earlier = 0; earlier < kept && stretch.vertices[earlier] != stretch.vertices[i];)
            earlier++;
        if (earlier == kept)
            stretch.vertices[kept++] = stretch.vertices[i];
    }
    stretch.count = kept;
    return stretch;
}

// Of the cycles that land on the vertex each time, those spent waiting for one result.
static double waiting_cycles(const Candidates *candidates, const Vertex *vertex, bool count_locks)
{
    const SiteFacts *facts = facts_at(candidates, vertex);
    double cycles = 0;

    for (guint i = 0; facts->executions && i < facts->charges->len; i++) {
        Charge charge = g_array_index(facts->charges, Charge, i);

        if (charge.cause != CAUSE_THROUGHPUT && (count_locks || charge.cause != CAUSE_ATOMIC))
            cycles += charge.cycles / (double)facts->executions;
    }
    return cycles;
}

// Where nothing waits, the model's samples land wherever the groups of instructions that retire
// together happen to end, so agreeing with those shows nothing.
double model_surprise(const Candidates *candidates, const Vertex *landed)
{
    Stretch stretch = without_repeats(stretch_around(candidates, landed));
    double share = 0, cycles = 0, expected = 0;

    for (size_t i = 0; i < stretch.count; i++) {
        const Vertex *vertex = stretch.vertices[i];
        bool is_beside = vertex->next == landed || landed->next == vertex;
        double nearness = vertex == landed ? 1 : is_beside ? ONE_PLACE_OFF : 0;

        share += vertex->share;
        cycles += cycles_each(facts_at(candidates, vertex));
        expected = MAX(expected, nearness * waiting_cycles(candidates, vertex, true));
    }
    if (share == 0 || cycles == 0)
        return 0;
    return landed->share / share -
           (follows_unseen_callee(candidates, landed) ? 0 : expected / cycles);
}

static bool follows_lock(const Candidates *candidates, const Vertex *vertex)
{
    const Vertex *before = usually_before(candidates, vertex);

    return before && before->insn->locked;
}

// Samples gather behind a lock even where a chain beside it sets the pace. A contended lock would
// hide that chain wholly, so some of the samples must be the chain's own.
static bool is_behind_idle_lock(const Candidates *candidates, const Vertex *landed)
{
    Stretch stretch = without_repeats(stretch_around(candidates, landed));
    double share = 0, elsewhere = 0, cycles = 0, chain_cycles = 0;

    if (!landed->loops || !follows_lock(candidates, landed))
        return false;
    for (size_t i = 0; i < stretch.count; i++) {
        const Vertex *vertex = stretch.vertices[i];

        share += vertex->share;
        elsewhere += follows_lock(candidates, vertex) ? 0 : vertex->share;
        cycles += cycles_each(facts_at(candidates, vertex));
        chain_cycles += waiting_cycles(candidates, vertex, false);
    }
    return chain_cycles > SETS_THE_PACE * cycles && elsewhere > CHAIN_SHOWS * share;
}

// The further the samples are past the model's margin of error, the less of that margin it keeps.
double model_explained_fraction(const Candidates *candidates, const Vertex *landed)
{
    double predicted = predicted_share(candidates, landed) / landed->share;
    double trusted = TRUST_FACTOR * predicted;

    if (follows_unseen_callee(candidates, landed))
        return 0;
    return is_behind_idle_lock(candidates, landed) ? 1 : MIN(MAX(predicted, trusted * trusted), 1);
}

static bool add_charges(Candidates *candidates, const Stretch *stretch)
{
    double total = 0;

    for (size_t i = 0; i < stretch->count; i++)
        total += cycles_each(facts_at(candidates, stretch->vertices[i]));
    for (size_t i = 0; i < stretch->count && total > 0; i++) {
        const SiteFacts *facts = facts_at(candidates, stretch->vertices[i]);

        for (guint j = 0; j < facts->charges->len; j++) {
            Charge charge = g_array_index(facts->charges, Charge, j);
            double part = charge.cycles / (double)facts->executions / total;

            candidates_add(candidates, (Suspect){ candidates->graph->of_site[charge.culprit],
                                                  charge.cause, CLUE_MODEL, part });
        }
    }
    return total > 0;
}

bool model_add_culprits(Candidates *candidates, const Vertex *landed)
{
    return add_charges(candidates, &(Stretch){ { landed }, facts_at(candidates, landed) != NULL });
}

bool model_add_culprits_nearby(Candidates *candidates, const Vertex *landed)
{
    Stretch stretch = stretch_around(candidates, landed);

    return add_charges(candidates, &stretch);
}
