#include "analysis/infer/flow.h"

#include "report/shares.h"

#include <math.h>

// The samples that a block with none is taken to have: well under one, but enough to keep its
// edges.
#define UNSAMPLED_BLOCK 0.1
// Of one function, that may lead to each of its cases. It keeps the number of edges linear.
#define MAX_JUMPS 16
// Of the frequency of all indirect calls: a clear majority.
#define DOMINANT 0.6

static Vertex *vertex_at(const Graph *graph, guint index)
{
    return graph->vertices->pdata[index];
}

static bool continues_block(const Vertex *before, const Vertex *vertex)
{
    return before->next == vertex && !vertex->in->next_in && before->insn->flow != FLOW_CONDITIONAL;
}

// Averaging roots keeps one stall from passing for many executions. The samples on the first
// instruction after a join say nothing about this block.
static void estimate_block(const Graph *graph, guint start, guint end)
{
    const Edge *in = vertex_at(graph, start)->in;
    guint first = start + (in && in->next_in && end - start > 1);
    double roots = 0, count = end - first;

    for (guint i = first; i < end; i++)
        roots += sqrt(vertex_at(graph, i)->share);
    double typical =
        MAX(pow(roots / count, 2), UNSAMPLED_BLOCK * graph->sample_share / pow(count, 2));
    for (guint i = start; i < end; i++)
        vertex_at(graph, i)->frequency = typical;
}

static void estimate_blocks(const Graph *graph)
{
    for (guint start = 0, end = 1; start < graph->vertices->len; start = end++) {
        while (end < graph->vertices->len &&
               continues_block(vertex_at(graph, end - 1), vertex_at(graph, end)))
            end++;
        estimate_block(graph, start, end);
    }
}

bool vertex_is_retpoline(const Vertex *vertex)
{
    const Insn *before = vertex->in ? vertex->in->from->insn : NULL;

    return vertex->insn->flow == FLOW_RETURN && before && before->stores && before->has_memory &&
           insn_uses_stack_slot(before) && !before->memory.displacement;
}

static bool is_unreached(const Graph *graph, const Vertex *vertex)
{
    SiteId before = profile_site_before(graph->profile, vertex->site);

    if (vertex->in || vertex->insn->meaning == MEANS_NOTHING)
        return false;
    if (before == NO_ID)
        return graph_entry_of(graph, vertex) == vertex;
    const Insn *insn = insn_table_get(graph->insns, before);
    return graph_vertex(graph, before) || insn->flow == FLOW_JUMP || insn->flow >= FLOW_RETURN;
}

static int by_frequency(const void *a, const void *b)
{
    return compare_shares((*(Vertex *const *)a)->frequency, (*(Vertex *const *)b)->frequency);
}

static void link_cases(Graph *graph, guint start, guint end)
{
    g_autoptr(GPtrArray) jumps = g_ptr_array_new();

    for (guint i = start; i < end; i++)
        if (vertex_at(graph, i)->insn->indirect && vertex_at(graph, i)->insn->flow == FLOW_JUMP)
            g_ptr_array_add(jumps, vertex_at(graph, i));
    g_ptr_array_sort(jumps, by_frequency);
    for (guint i = start; jumps->len && i < end; i++) {
        Vertex *vertex = vertex_at(graph, i);

        if (is_unreached(graph, vertex) && graph_entry_of(graph, vertex) != vertex)
            for (guint j = 0; j < MIN(jumps->len, MAX_JUMPS); j++)
                graph_link(graph, jumps->pdata[j], vertex, EDGE_JUMP);
    }
}

static FunctionId function_at(const Graph *graph, guint index)
{
    return profile_site(graph->profile, vertex_at(graph, index)->site)->function;
}

static void link_switches(Graph *graph)
{
    for (guint start = 0, end = 1; start < graph->vertices->len; start = end++) {
        while (end < graph->vertices->len && function_at(graph, end) == function_at(graph, start))
            end++;
        link_cases(graph, start, end);
    }
}

static bool may_enter_function(const Vertex *vertex)
{
    return vertex_is_retpoline(vertex) ||
           (vertex->insn->indirect && (vertex->insn->flow == FLOW_CALL || !vertex->out));
}

// NULL if the program has several, as then nothing shows which one reaches a function.
static Vertex *dominant_indirect_call(const Graph *graph)
{
    Vertex *commonest = NULL;
    double total = 0;

    for (guint i = 0; i < graph->vertices->len; i++) {
        Vertex *vertex = vertex_at(graph, i);

        if (may_enter_function(vertex)) {
            total += vertex->frequency;
            commonest = commonest && commonest->frequency > vertex->frequency ? commonest : vertex;
        }
    }
    return commonest && commonest->frequency > DOMINANT * total ? commonest : NULL;
}

static void link_uncalled_functions(Graph *graph)
{
    Vertex *call = dominant_indirect_call(graph);

    for (guint i = 0; call && i < graph->vertices->len; i++) {
        Vertex *vertex = vertex_at(graph, i);
        bool same_object = profile_site(graph->profile, vertex->site)->object ==
                           profile_site(graph->profile, call->site)->object;

        if (!vertex->in && same_object && graph_entry_of(graph, vertex) == vertex &&
            graph_entry_of(graph, call) != vertex)
            graph_link(graph, call, vertex, call->insn->flow == FLOW_CALL ? EDGE_CALL : EDGE_JUMP);
    }
}

// A call both enters its callee and goes on, so its two kinds of edge do not compete.
static void divide_departures(const Vertex *vertex)
{
    double totals[2] = { 0 };

    for (const Edge *edge = vertex->out; edge; edge = edge->next_out)
        totals[edge->kind == EDGE_CALL] += edge->weight;
    for (Edge *edge = vertex->out; edge; edge = edge->next_out)
        edge->of_departures = edge->weight / totals[edge->kind == EDGE_CALL];
}

static void divide_arrivals(const Vertex *vertex)
{
    double total = 0;

    for (const Edge *edge = vertex->in; edge; edge = edge->next_in)
        total += edge->weight;
    for (Edge *edge = vertex->in; edge; edge = edge->next_in)
        edge->of_arrivals = edge->weight / total;
}

static void weigh_by_samples(const Vertex *vertex)
{
    for (Edge *edge = vertex->out; edge; edge = edge->next_out)
        edge->weight = edge->to->frequency;
    divide_departures(vertex);
    for (Edge *edge = vertex->out; edge; edge = edge->next_out)
        edge->weight = vertex->frequency * edge->of_departures;
}

// A return needs no edge: its call has one to where it returns.
static void link_recorded(Graph *graph, const Branch *branch)
{
    Vertex *from = graph->of_site[branch->from], *to = graph->of_site[branch->to];
    Edge *edge = insn_is_direct_branch(from->insn) ? from->out : NULL;

    while (edge && (edge->to != to || edge->kind == EDGE_NEXT))
        edge = edge->next_out;
    if (!edge && (from->insn->indirect || vertex_is_retpoline(from)))
        edge = graph_link(graph, from, to, from->insn->flow == FLOW_CALL ? EDGE_CALL : EDGE_JUMP);
    if (edge)
        edge->recorded = branch;
}

// What arrives and does not jump goes on. Vertices must come in address order.
static void weigh_by_branches(Vertex *vertex)
{
    double arrived = 0, jumped = 0;

    for (const Edge *edge = vertex->in; edge; edge = edge->next_in)
        arrived += edge->recorded            ? (double)edge->recorded->count
                   : edge->kind == EDGE_NEXT ? edge->weight
                                             : 0;
    for (Edge *edge = vertex->out; edge; edge = edge->next_out) {
        edge->weight = edge->recorded ? (double)edge->recorded->count : UNSAMPLED_BLOCK;
        jumped += edge->recorded && edge->kind == EDGE_JUMP ? edge->weight : 0;
    }
    for (Edge *edge = vertex->out; edge; edge = edge->next_out)
        if (edge->kind == EDGE_NEXT)
            edge->weight = MAX(arrived - jumped, UNSAMPLED_BLOCK);
    vertex->frequency = MAX(arrived, jumped);
    divide_departures(vertex);
}

void flow_estimate(Graph *graph)
{
    const GPtrArray *branches = graph->profile->branches;

    estimate_blocks(graph);
    for (guint i = 0; i < branches->len; i++)
        link_recorded(graph, branches->pdata[i]);
    if (!branches->len) {
        link_switches(graph);
        link_uncalled_functions(graph);
    }
    for (guint i = 0; i < graph->vertices->len; i++) {
        if (branches->len)
            weigh_by_branches(vertex_at(graph, i));
        else
            weigh_by_samples(vertex_at(graph, i));
    }
    for (guint i = 0; i < graph->vertices->len; i++)
        divide_arrivals(vertex_at(graph, i));
}
