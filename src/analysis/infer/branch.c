#include "analysis/infer/branch.h"

#include "analysis/infer/flow.h"

#include <math.h>

// These are judgements on the scale of suspect.c, which explains the names in brackets.

// Samples count as heat beyond this many times the share of the next few instructions. Twice the
// factor hides a rare exit, as does half or twice the number of steps [lz-match, outlier-tally].
#define BACKGROUND_FACTOR 2.5
#define BACKGROUND_STEPS 4
#define RARE_SIDE 0.5 // of a branch's executions: the less common side
// Equal heat on both sides must beat a scattered load [cmp-branch-sorted], but unequal heat must
// not [hash-probe].
#define SURE 2.0
// Heat on the rare side alone must beat STRAYED in infer.c and lose to a load [quick-sort].
#define LIKELY 0.4
#define ASSUMED_MISS_RATE 0.5 // that of a coin toss, since samples do not show the real one
// In branch stacks. At about 16 cycles a miss, the branch then costs a cycle each time that it
// runs.
#define NOTABLE_MISS_RATE 0.05

// Whether the instruction is done as soon as it arrives, and so cannot hold samples itself.
static bool is_cheap(const Vertex *vertex)
{
    return vertex->insn->length && vertex->insn->op <= OP_BRANCH && !vertex->insn->loads;
}

// The share of a typical instruction after the vertex.
static double background_after(const Vertex *vertex)
{
    double roots = 0, count = 0;

    for (; count < BACKGROUND_STEPS && vertex->next; count++) {
        vertex = vertex->next;
        roots += sqrt(vertex->share);
    }
    return count > 0 ? pow(roots / count, 2) : 0;
}

// The second instruction on a path, where a fused compare and jump count as one.
static const Vertex *second_after(const Vertex *first)
{
    return first->next && vertices_fuse(first, first->next) ? first->next->next : first->next;
}

static double heat_at(const Graph *graph, const Vertex *vertex, const Vertex *last_heated)
{
    double usual = BACKGROUND_FACTOR * background_after(last_heated) + graph->sample_share;

    return MAX(vertex->share - usual, 0);
}

// A join's samples may come from any of the ways in, even one that is seldom used. A precise sample
// names the first instruction of the path, or the jump that is fused with it.
static double heat_after(const Graph *graph, const Edge *edge, bool exact)
{
    const Vertex *first = edge->to, *second = second_after(first);

    if (exact)
        second = second == first->next ? NULL : first->next;
    double heat =
        heat_at(graph, first, second ?: first) + (second ? heat_at(graph, second, second) : 0);
    return heat * sqrt(edge->of_arrivals);
}

double branch_heat_fraction(const Graph *graph, const Vertex *vertex)
{
    return heat_at(graph, vertex, vertex) > 0 ? 1 - background_after(vertex) / vertex->share : 0;
}

static bool is_choice(const Edge *edge)
{
    return edge->kind != EDGE_NEXT || edge->from->insn->flow == FLOW_CONDITIONAL;
}

// Heat on two sides at once has no other common cause. On one side it counts only if that side is
// the rare one, as a loop's exit is, and starts with nothing that could be slow.
static double suspicion_from_heat(const Edge *edge, double heat, double other_heat)
{
    double balance = MIN(heat, other_heat) / MAX(heat, other_heat);

    if (!is_cheap(edge->to))
        return SURE * balance;
    return MAX(SURE * sqrt(balance), edge->of_departures < RARE_SIDE ? LIKELY : 0);
}

static void judge_by_heat(const Graph *graph, const Vertex *branch, bool exact)
{
    double total = 0;

    for (const Edge *edge = branch->out; edge; edge = edge->next_out)
        total += is_choice(edge) ? heat_after(graph, edge, exact) : 0;
    for (Edge *edge = branch->out; edge; edge = edge->next_out) {
        double heat = is_choice(edge) ? heat_after(graph, edge, exact) : 0;
        double other_heat = branch->insn->indirect ? MIN(total - heat, heat) : total - heat;

        if (heat == 0)
            continue;
        edge->suspicion = vertex_is_retpoline(branch)
                              ? SURE
                              : suspicion_from_heat(edge, heat, MAX(other_heat, 0));
        edge->miss_rate = edge->suspicion >= LIKELY ? ASSUMED_MISS_RATE : 0;
    }
}

// Only taken branches are recorded, so a branch's rate must serve for both of its sides.
static void judge_by_record(const Vertex *branch)
{
    double count = 0, mispredicted = 0;

    for (const Edge *edge = branch->out; edge; edge = edge->next_out) {
        count += edge->recorded ? (double)edge->recorded->count : 0;
        mispredicted += edge->recorded ? (double)edge->recorded->mispredicted : 0;
    }
    for (Edge *edge = branch->out; edge && count > 0; edge = edge->next_out) {
        edge->miss_rate = is_choice(edge) ? mispredicted / count : 0;
        edge->suspicion = SURE * MIN(edge->miss_rate / NOTABLE_MISS_RATE, 1);
    }
}

// Some CPUs record branches without saying which were mispredicted.
static bool has_recorded_misses(const Profile *profile)
{
    for (guint i = 0; i < profile->branches->len; i++)
        if (((const Branch *)profile->branches->pdata[i])->mispredicted)
            return true;
    return false;
}

static bool is_miss_tally(const Profile *profile, const Tally *tally)
{
    return profile_event(profile, tally->sample.event)->kind == EVENT_BRANCH_MISS;
}

static void share_out_misses(const Graph *graph)
{
    const GPtrArray *tallies = graph->profile->tallies;
    double total = 0;

    for (guint i = 0; i < tallies->len; i++) {
        const Tally *tally = tallies->pdata[i];

        total += is_miss_tally(graph->profile, tally) ? tally->weight : 0;
    }
    for (guint i = 0; total > 0 && i < tallies->len; i++) {
        const Tally *tally = tallies->pdata[i];
        Vertex *vertex = graph_vertex(graph, tally->sample.site);

        if (vertex && is_miss_tally(graph->profile, tally))
            vertex->miss_share += tally->weight / total;
    }
}

bool branch_draws_misses(const Vertex *vertex)
{
    return (vertex->insn->flow == FLOW_CONDITIONAL || vertex->insn->indirect) &&
           vertex->miss_share > vertex->share;
}

void branches_judge(Graph *graph, bool exact)
{
    bool recorded = has_recorded_misses(graph->profile);

    share_out_misses(graph);
    for (guint i = 0; i < graph->vertices->len; i++) {
        const Vertex *vertex = graph->vertices->pdata[i];

        if (vertex->insn->flow != FLOW_CONDITIONAL && !vertex->insn->indirect &&
            !vertex_is_retpoline(vertex))
            continue;
        if (recorded)
            judge_by_record(vertex);
        else
            judge_by_heat(graph, vertex, exact);
    }
}
