#include "analysis/infer/walk.h"

#include "analysis/infer/flow.h"
#include "analysis/infer/memory.h"
#include "analysis/state/attribution.h"
#include "model/path.h"
#include "report/shares.h"

// These bound the work, and spend it on the landings in proportion to their shares.
enum {
    LEAD_IN_STEPS = 16, // before the landing
    LEAST_STEPS = 32,
    MOST_STEPS = 2048,
    STEPS_PER_SHARE = 100000,
    VISITS_PER_SHARE = 1000,
    MOST_VISITS = 32,
    MOST_TRACES = 4, // for one landing
    TOTAL_STEPS = 200000,
    MAX_CALL_DEPTH = 16,
};

#define SET_UP_SHARE 0.005 // smaller landings are not worth a search for the set-up code
// Samples gather behind a lock even where other work takes as long, and then removing the lock
// gains nothing. So a near tie must go to the other work, with the lock's own load counted in:
// about 20 cycles and a load of 5 must lose to a chain of 20 [stdio-counts-lock-hides-chain].
#define LOCK_DISCOUNT 0.65

typedef struct {
    Graph *graph;
    Pipeline *pipeline;
    Facts *facts;
    Tracker tracker;
    uint32_t total_steps;

    // Of the current trace.
    Step steps[MOST_STEPS];
    Outcome outcomes[MOST_STEPS];
    uint32_t step_count, depth;
    const Vertex *calls[MAX_CALL_DEPTH];
} RandomWalk;

static double chance(RandomWalk *walk)
{
    return (double)(values_random(&walk->tracker.values) >> 11) * 0x1p-53;
}

static Edge *pick_arrival(RandomWalk *walk, const Vertex *vertex)
{
    double left = chance(walk);
    Edge *edge = vertex->in;

    while (edge && edge->next_in && (left -= edge->of_arrivals) > 0)
        edge = edge->next_in;
    return edge;
}

static Edge *pick_departure(RandomWalk *walk, const Vertex *vertex, bool call)
{
    double left = chance(walk);

    for (Edge *edge = vertex->out; edge; edge = edge->next_out)
        if ((edge->kind == EDGE_CALL) == call && (left -= edge->of_departures) <= 0)
            return edge;
    return NULL;
}

// `edge` is NULL if the vertex returns, or the Graph ends there.
static void add_step(RandomWalk *walk, Vertex *vertex, const Edge *edge)
{
    uint32_t index = walk->step_count++;
    bool taken = vertex->insn->flow != FLOW_NEXT &&
                 (vertex->insn->flow == FLOW_CALL || !edge || edge->kind != EDGE_NEXT);

    vertex->loops |= vertex->trace == walk->tracker.trace;
    vertex->trace = walk->tracker.trace;
    walk->steps[index] = (Step){ vertex->site, .flags = taken ? STEP_TAKEN : 0 };
    walk->outcomes[index] = tracker_step(&walk->tracker, vertex, index);
    walk->outcomes[index].mispredicted =
        edge && edge->miss_rate > 0 && chance(walk) < edge->miss_rate;
    if (edge && edge->kind == EDGE_CALL && walk->depth < MAX_CALL_DEPTH)
        walk->calls[walk->depth++] = vertex;
    else if (vertex->insn->flow == FLOW_CALL)
        tracker_skip_callee(&walk->tracker, vertex);
    else if (walk->depth && vertex_is_retpoline(vertex))
        walk->depth--; // it never returns to the call that it made itself
}

static void lead_in(RandomWalk *walk, const Landing *landing)
{
    const Vertex *start = walk->graph->of_site[landing->site];
    Edge *path[LEAD_IN_STEPS];
    size_t count = 0;

    while (count < LEAD_IN_STEPS && (path[count] = pick_arrival(walk, start)))
        start = path[count++]->from;
    walk->step_count = walk->depth = 0;
    tracker_start(&walk->tracker, walk->graph->insns, start->site, landing->share > SET_UP_SHARE);
    while (count--)
        add_step(walk, path[count]->from, path[count]);
}

// Where to go on after a return, or at the end of the Graph; NULL for nowhere.
static Vertex *resume(RandomWalk *walk, const Vertex *vertex)
{
    if (walk->depth)
        return walk->calls[--walk->depth]->next;
    const Vertex *entry =
        vertex->insn->flow == FLOW_RETURN ? graph_entry_of(walk->graph, vertex) : NULL;
    const Edge *call = entry ? pick_arrival(walk, entry) : NULL;
    return call && call->kind == EDGE_CALL ? call->from->next : NULL;
}

static Vertex *step_forward(RandomWalk *walk, Vertex *vertex)
{
    bool may_call = vertex->insn->flow == FLOW_CALL && walk->depth < MAX_CALL_DEPTH;
    const Edge *edge = may_call ? pick_departure(walk, vertex, true) : NULL;

    edge = edge ?: pick_departure(walk, vertex, false);
    add_step(walk, vertex, edge);
    return edge ? edge->to : resume(walk, vertex);
}

static void run_trace(RandomWalk *walk, const Landing *landing)
{
    double length = CLAMP(landing->share * STEPS_PER_SHARE, LEAST_STEPS, MOST_STEPS);

    lead_in(walk, landing);
    for (Vertex *vertex = walk->graph->of_site[landing->site]; vertex && walk->step_count < length;)
        vertex = step_forward(walk, vertex);

    Timeline timeline = pipeline_run(walk->pipeline, walk->steps, walk->outcomes, walk->step_count);
    facts_count_steps(walk->facts, timeline.steps, timeline.step_count);
    path_charge(&timeline, walk->graph->insns, 1, walk->facts);
    walk->total_steps += MAX(walk->step_count, LEAST_STEPS);
}

static bool needs_trace(const RandomWalk *walk, const Landing *landing)
{
    const SiteFacts *facts = walk->facts->by_site[landing->site];

    return walk->total_steps < TOTAL_STEPS && landing->share >= NEGLIGIBLE_SHARE &&
           (!facts ||
            (double)facts->executions < MIN(landing->share * VISITS_PER_SHARE, MOST_VISITS));
}

static int by_share(const void *a, const void *b)
{
    return compare_shares(((const Landing *)a)->share, ((const Landing *)b)->share);
}

Facts *walk_landings(Graph *graph, const GArray *landings)
{
    Machine machine = graph->profile->machine;

    machine.lock_cycles *= LOCK_DISCOUNT;
    g_autoptr(Pipeline) pipeline = pipeline_new(&machine, graph->insns);
    g_autoptr(GArray) sorted = g_array_copy((GArray *)landings);
    g_autofree RandomWalk *walk = g_new0(RandomWalk, 1);

    walk->graph = graph;
    walk->pipeline = pipeline;
    walk->facts = facts_new(graph->profile->sites->len);
    walk->tracker.profile = graph->profile;
    g_array_sort(sorted, by_share);
    for (guint i = 0; i < sorted->len; i++) {
        const Landing *landing = &g_array_index(sorted, Landing, i);

        for (int n = 0; n < MOST_TRACES && needs_trace(walk, landing); n++)
            run_trace(walk, landing);
    }
    return walk->facts;
}
