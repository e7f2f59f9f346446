#include "analysis/infer/suspect.h"

#include "analysis/infer/memory.h"
#include "model/cost.h"

#include <math.h>

// The scores and factors below are judgements, not measurements. Only their order matters, so each
// comment says what the value is weighed against. The names in brackets are the cases that go wrong
// if it is removed or moved far: listings in tests/listings and tests/import/snippets.txt, tests in
// test_infer.c, or planted programs read from perf.data.

// The unit of the scale: a scattered load, or an instruction that is always slow.
#define SLOW 1.0
// An access to a fixed address, with a sign that it is shared or split. It must beat STRAYED in
// infer.c, and should lose to a scattered load [jmh-perfasm-type-guard, packed-header].
#define SUSPICIOUS_ADDRESS 0.5
// A jump to distant code. It is just above STRAYED, so it wins only where nothing else is suspected
// [far-jump].
#define FAR_JUMP 0.15
// A multiply that may meet denormals. It must beat the load that feeds it, and lose to anything
// that the code shows to be slow [denormal-mul].
#define ASSIST 0.1

// The hardware prefetches a sequential address, which must lose to a slow instruction beside it yet
// beat STRAYED [fp-sum, streaming-load]. An address that stays in the cache is below STRAYED, so it
// is blamed only for a pile of samples that nothing else explains [histogram-rmw].
static const double miss_scores[] = {
    [ADDRESS_STACK] = 0,        [ADDRESS_FIXED] = 0.08,     [ADDRESS_SMALL] = 0.08,
    [ADDRESS_SEQUENTIAL] = 0.5, [ADDRESS_SCATTERED] = SLOW,
};

// An interrupt seldom skids further than one instruction. A sequential load two steps back must
// lose to the model's chain [fp-sum].
#define EACH_STEP_BACK 0.15
// Intel fuses a jump even to a compare that loads, so the samples of that load are one step further
// on. The load must still beat the branch [hash-probe].
#define PAST_FUSED_JUMP 0.5
// The first access to a line takes the miss. The second must lose to it, although it is nearer to
// the samples [second-field].
#define SAME_LINE 0.3
// A store further back must lose to an equal one just before the samples [jmh-card-mark], and still
// beat STRAYED [worker-progress].
#define OLDER_STORE 0.6
// A lock waits for every earlier store, so a scattered store must beat it [store-before-lock].
#define BEHIND_LOCK 2.0
// A listing may hold precise samples without saying so. The sampled instruction then counts as much
// as one that is two steps back [store-at-entry, virtual-call].
#define MAYBE_EXACT EACH_STEP_BACK
// A load that the sampled instruction needs is the last resort [load-feeds-pile, denormal-mul].
#define FEEDS 0.1

// An assist takes tens of times as long as the work around it, so it draws nearly all the samples.
#define ASSIST_SURPRISE 0.85
// Eight cache lines: code that is nearer has probably been fetched already.
#define FAR_BYTES 512

// These only bound the search. Halving or doubling them changes no case.
#define LEAST_CHANCE 0.02 // that a path ran, for it to be followed
#define LOOK_BACK_STEPS 3
#define FEEDER_STEPS 8

void candidates_add(Candidates *candidates, Suspect suspect)
{
    if (suspect.score <= 0)
        return;
    for (guint i = 0; i < candidates->suspects->len; i++) {
        Suspect *known = &g_array_index(candidates->suspects, Suspect, i);

        if (known->vertex == suspect.vertex && known->cause == suspect.cause) {
            known->clue = suspect.score > known->score ? suspect.clue : known->clue;
            known->score += suspect.score;
            return;
        }
    }
    g_array_append_val(candidates->suspects, suspect);
}

static void add_scaled(Candidates *candidates, Suspect suspect, double factor)
{
    suspect.score *= factor;
    candidates_add(candidates, suspect);
}

// Unaligned vectors are too common to be a sign.
static bool is_misaligned(const Insn *insn)
{
    return insn->has_memory && !insn_is_pc_relative(insn) &&
           insn->memory.displacement % MIN(insn->access_size ?: 1, 4) != 0;
}

Suspect suspect_access(const Candidates *candidates, const Vertex *vertex)
{
    const Insn *insn = vertex->insn;
    const Accesses *accesses = &vertex->accesses;
    AddressKind address = vertex_address_kind(candidates->graph->profile, vertex);
    Suspect suspect = { vertex, CAUSE_CACHE_MISS, CLUE_ACCESS, miss_scores[address] };

    if (insn->op == OP_PREFETCH)
        return (Suspect){ vertex, CAUSE_CACHE_MISS, CLUE_ACCESS, miss_scores[ADDRESS_SCATTERED] };
    if (!insn->loads && !insn->stores)
        return (Suspect){ .vertex = vertex };
    if (address == ADDRESS_FIXED && is_misaligned(insn))
        return (Suspect){ vertex, CAUSE_SPLIT_ACCESS, CLUE_ACCESS, SUSPICIOUS_ADDRESS };
    if (address == ADDRESS_FIXED && candidates->threads_may_share && !insn->memory.thread_local)
        return (Suspect){ vertex, CAUSE_CONTENTION, CLUE_ACCESS,
                          SUSPICIOUS_ADDRESS *
                              (insn->stores || accesses->line_is_written ? 1 : SAME_LINE) };
    suspect.score *= accesses->follows_line ? SAME_LINE : 1;
    return suspect;
}

Suspect suspect_itself(const Candidates *candidates, const Vertex *vertex)
{
    Cause cause = cost_of(&candidates->graph->profile->machine, vertex->insn).cause;

    if (!vertex->insn->length)
        return (Suspect){ vertex, CAUSE_UNKNOWN, CLUE_POSITION, SLOW };
    if (cause != CAUSE_LATENCY)
        return (Suspect){ vertex, cause, CLUE_SLOW, SLOW };
    if (vertex->accesses.blocked)
        return (Suspect){ vertex, CAUSE_STORE_FORWARD, CLUE_SLOW, SLOW };
    return suspect_access(candidates, vertex);
}

static bool waits_for_stores(const Vertex *vertex)
{
    return vertex->insn->locked || vertex->insn->op == OP_FENCE;
}

// Stores drain in order, so the one that cannot get its line holds up those after it. A store to a
// fixed or sequential address is too seldom slow to take the blame from a lock.
static void add_older_stores(Candidates *candidates, const Vertex *vertex, double chance)
{
    Vertex *const *stores = vertex->accesses.earlier_stores;

    for (size_t i = 0; i < RECENT_STORES && stores[i]; i++) {
        Suspect suspect = suspect_access(candidates, stores[i]);
        bool scatters =
            vertex_address_kind(candidates->graph->profile, stores[i]) == ADDRESS_SCATTERED;
        bool outranks_lock = waits_for_stores(vertex) && scatters && !candidates->threads_may_share;

        suspect.clue = CLUE_OLDER_STORE;
        if (!stores[i]->insn->loads)
            add_scaled(candidates, suspect, chance * (outranks_lock ? BEHIND_LOCK : OLDER_STORE));
    }
}

static bool goes_far(const Graph *graph, const Edge *edge)
{
    uint64_t from = profile_site(graph->profile, edge->from->site)->elf_addr;
    uint64_t to = profile_site(graph->profile, edge->to->site)->elf_addr;

    return edge->kind != EDGE_NEXT && MAX(from, to) - MIN(from, to) >= FAR_BYTES;
}

// For samples on the first or second instruction after the edge. A mispredicted edge may be a rare
// way in, and its suspicion allows for that already.
static void add_branch(Candidates *candidates, const Edge *edge, double chance)
{
    candidates_add(candidates, (Suspect){ edge->from, CAUSE_BRANCH_MISS, CLUE_BRANCH,
                                          edge->suspicion * sqrt(chance) });
    if (goes_far(candidates->graph, edge))
        candidates_add(candidates,
                       (Suspect){ edge->from, CAUSE_FRONTEND, CLUE_FAR_JUMP, FAR_JUMP * chance });
}

static double step_back_factor(const Vertex *vertex)
{
    return vertex->insn->flow == FLOW_CONDITIONAL ? PAST_FUSED_JUMP : EACH_STEP_BACK;
}

// `chance` is that of the path so far, and `fit` allows for its length. What comes before a return
// ran in the callee, which this does not enter.
static void look_back(Candidates *candidates, const Vertex *vertex, unsigned steps, double chance,
                      double fit)
{
    for (const Edge *edge = vertex->in; edge; edge = edge->next_in) {
        const Vertex *before = edge->from;
        double ran = chance * edge->of_arrivals;

        if (ran < LEAST_CHANCE || (before->insn->flow == FLOW_CALL && edge->kind == EDGE_NEXT))
            continue;
        if (steps < 2)
            add_branch(candidates, edge, ran);
        add_scaled(candidates, suspect_itself(candidates, before), ran * fit);
        add_older_stores(candidates, before, ran * fit);
        if (vertices_fuse(before, vertex) && steps)
            look_back(candidates, before, steps, ran, fit * EACH_STEP_BACK);
        else if (steps + 1 < LOOK_BACK_STEPS)
            look_back(candidates, before, steps + 1, ran, fit * step_back_factor(before));
    }
}

// An interrupt can cut into a rep or a gather. It can into a divide too, but then most of the
// divide's samples are still on the next instruction.
static double self_factor(const Candidates *candidates, const Vertex *landed)
{
    InsnOp op = landed->insn->op;

    if (op == OP_STRING || op == OP_GATHER)
        return 1;
    if (op == OP_INT_DIVIDE && landed->next && landed->next->share > landed->share)
        return 1;
    return candidates->may_be_exact ? MAYBE_EXACT : 0;
}

void suspects_of_time(Candidates *candidates, const Vertex *landed)
{
    look_back(candidates, landed, 0, 1, 1);
    add_scaled(candidates, suspect_itself(candidates, landed), self_factor(candidates, landed));
}

// No model stands behind a precise sample to explain it first, so only a branch that is likely to
// be mispredicted is a suspect.
static void add_ways_in(Candidates *candidates, const Vertex *vertex, bool may_be_fused)
{
    for (const Edge *edge = vertex->in; edge; edge = edge->next_in) {
        if (edge->miss_rate > 0 || goes_far(candidates->graph, edge))
            add_branch(candidates, edge, edge->of_arrivals);
        else if (may_be_fused && vertices_fuse(edge->from, vertex))
            add_ways_in(candidates, edge->from, false);
    }
}

// A store that could be slow itself keeps its precise samples.
void suspects_of_exact(Candidates *candidates, const Vertex *landed)
{
    add_ways_in(candidates, landed, true);
    if (waits_for_stores(landed) || suspect_itself(candidates, landed).score == 0)
        add_older_stores(candidates, landed, 1);
}

static const Vertex *usually_before(const Vertex *vertex)
{
    const Edge *usual = vertex->in;

    for (const Edge *edge = usual; edge; edge = edge->next_in)
        usual = edge->of_arrivals > usual->of_arrivals ? edge : usual;
    return usual && usual->from->insn->flow != FLOW_CALL ? usual->from : NULL;
}

static bool is_suspected(const Candidates *candidates, const Vertex *vertex, double least_score)
{
    for (guint i = 0; i < candidates->suspects->len; i++) {
        const Suspect *suspect = &g_array_index(candidates->suspects, Suspect, i);

        if (suspect->vertex == vertex && suspect->score >= least_score)
            return true;
    }
    return false;
}

// The nearest load that the vertex depends on through registers.
static void add_feeder(Candidates *candidates, const Vertex *vertex)
{
    RegSet wanted = vertex->insn->reads | vertex->insn->address_reads;

    for (int i = 0; i < FEEDER_STEPS && (vertex = usually_before(vertex)); i++) {
        if (!(vertex->insn->writes & wanted))
            continue;
        if (vertex->insn->loads) {
            Suspect suspect = suspect_access(candidates, vertex);

            suspect.clue = CLUE_FEEDS;
            if (!is_suspected(candidates, vertex, suspect.score * FEEDS))
                add_scaled(candidates, suspect, FEEDS);
            return;
        }
        wanted = (wanted & ~vertex->insn->writes) | vertex->insn->reads;
    }
}

void suspects_of_pile(Candidates *candidates, const Vertex *landed, double surprise)
{
    const Vertex *before = usually_before(landed);

    if (before && before->insn->op == OP_FP_MULTIPLY && !before->insn->loads && landed->loops &&
        surprise > ASSIST_SURPRISE)
        candidates_add(candidates, (Suspect){ before, CAUSE_DENORMAL, CLUE_ASSIST, ASSIST });
    add_feeder(candidates, landed);
}
