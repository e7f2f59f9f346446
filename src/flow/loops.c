#include "flow/loops.h"

// A routine's instructions by position, and after them the hub: every indirect jump leads to it,
// and it leads to all code that nothing else reaches.
typedef struct {
    uint32_t first_edge, next_edge;
    LoopId loop;         // the innermost so far
    bool is_entry;       // of a loop, so edges to it are cut
    uint32_t order, low; // of Tarjan's search; an order of 0 is unvisited
    uint32_t component;  // the root of its component, or NO_ID while that is open
    uint32_t came_from;
} FlowNode;

typedef struct {
    const Profile *profile;
    const Routines *routines;
    const Routine *routine;
    Loops *loops;
    uint32_t hub;
    FlowNode *nodes; // one more after the hub ends its edges
    GArray *edges;   // uint32_t: the target
    GArray *open;    // uint32_t: Tarjan's stack
    uint32_t visited;
} FlowGraph;

static uint32_t edge_target(const FlowGraph *graph, uint32_t edge)
{
    return g_array_index(graph->edges, uint32_t, edge);
}

static void add_edge(FlowGraph *graph, SiteId to)
{
    const uint32_t *routine_of = graph->routines->of_site;

    if (to != NO_ID && routine_of[to] == routine_of[graph->routine->sites[0]])
        g_array_append_val(graph->edges, graph->routines->position[to]);
}

// Padding that nothing reaches gets no edge, or it would hide the switch case behind it.
static void add_edges_of(FlowGraph *graph, SiteId site, bool reached)
{
    Insn insn;

    if (!profile_decode(graph->profile, site, &insn))
        return;
    if (insn.flow == FLOW_JUMP && insn.indirect)
        g_array_append_val(graph->edges, graph->hub);
    if (insn.flow == FLOW_JUMP || insn.flow == FLOW_CONDITIONAL)
        add_edge(graph, profile_branch_target(graph->profile, site, &insn));
    if (insn_falls_through(&insn) && (reached || insn.meaning != MEANS_NOTHING))
        add_edge(graph, profile_site_after(graph->profile, site));
}

static void add_edges(FlowGraph *graph)
{
    g_autofree bool *reached = g_new0(bool, graph->hub + 1);

    reached[0] = true;
    for (uint32_t node = 0; node < graph->hub; node++) {
        graph->nodes[node].first_edge = graph->edges->len;
        add_edges_of(graph, graph->routine->sites[node], reached[node]);
        for (uint32_t edge = graph->nodes[node].first_edge; edge < graph->edges->len; edge++)
            reached[edge_target(graph, edge)] = true;
    }
    graph->nodes[graph->hub].first_edge = graph->edges->len;
    // Code in no known function has gaps, and its indirect jumps may go anywhere.
    if (profile_site(graph->profile, graph->routine->sites[0])->function != NO_ID)
        for (uint32_t node = 0; node < graph->hub; node++)
            if (!reached[node])
                g_array_append_val(graph->edges, node);
    graph->nodes[graph->hub + 1].first_edge = graph->edges->len;
}

static bool is_followed(const FlowGraph *graph, uint32_t from, uint32_t to)
{
    return graph->nodes[from].loop == graph->nodes[to].loop && !graph->nodes[to].is_entry;
}

static uint32_t enter(FlowGraph *graph, uint32_t node, uint32_t came_from)
{
    FlowNode *at = &graph->nodes[node];

    at->order = at->low = ++graph->visited;
    at->next_edge = at->first_edge;
    at->component = NO_ID;
    at->came_from = came_from;
    g_array_append_val(graph->open, node);
    return node;
}

static uint32_t leave(FlowGraph *graph, uint32_t node)
{
    FlowNode *at = &graph->nodes[node];

    while (at->low == at->order && at->component == NO_ID) {
        graph->nodes[g_array_index(graph->open, uint32_t, graph->open->len - 1)].component = node;
        g_array_set_size(graph->open, graph->open->len - 1);
    }
    if (at->came_from != NO_ID)
        graph->nodes[at->came_from].low = MIN(graph->nodes[at->came_from].low, at->low);
    return at->came_from;
}

// One step of Tarjan's search, which returns the node to go on from. Recursion would need a stack
// frame for each instruction of the function.
static uint32_t advance(FlowGraph *graph, uint32_t node)
{
    FlowNode *at = &graph->nodes[node];

    if (at->next_edge == at[1].first_edge)
        return leave(graph, node);

    uint32_t to = edge_target(graph, at->next_edge++);
    if (!is_followed(graph, node, to))
        return node;
    if (!graph->nodes[to].order)
        return enter(graph, to, node);
    if (graph->nodes[to].component == NO_ID)
        at->low = MIN(at->low, graph->nodes[to].order);
    return node;
}

static void find_components(FlowGraph *graph)
{
    graph->visited = 0;
    for (uint32_t node = 0; node <= graph->hub; node++)
        graph->nodes[node].order = 0;
    for (uint32_t root = 0; root <= graph->hub; root++)
        if (!graph->nodes[root].order)
            for (uint32_t node = enter(graph, root, NO_ID); node != NO_ID;)
                node = advance(graph, node);
}

// What the edges say about a node.
typedef struct {
    bool in_cycle, entered;
    LoopId loop_of_component; // for a component's root: its new loop + 1
} Marks;

static Marks *mark_nodes(const FlowGraph *graph)
{
    Marks *marks = g_new0(Marks, graph->hub + 1);

    marks[0].entered = true;
    for (uint32_t node = 0; node <= graph->hub; node++) {
        const FlowNode *at = &graph->nodes[node];

        for (uint32_t edge = at->first_edge; edge < at[1].first_edge; edge++) {
            uint32_t to = edge_target(graph, edge);

            if (graph->nodes[to].component != at->component)
                marks[to].entered = true;
            else if (is_followed(graph, node, to))
                marks[to].in_cycle = true;
        }
    }
    return marks;
}

static void join_loop(FlowGraph *graph, uint32_t node, Marks *marks, uint32_t depth)
{
    FlowNode *at = &graph->nodes[node];
    LoopId *id = &marks[at->component].loop_of_component;
    GArray *all = graph->loops->all;

    if (!*id) {
        SiteId first = graph->routine->sites[node];

        *id = g_array_append_vals(all, &(Loop){ NO_ID, first, first, at->loop, depth, 0 }, 1)->len;
    }
    at->loop = *id - 1;
    at->is_entry = marks[node].entered;
    if (node == graph->hub)
        return;

    Loop *loop = &g_array_index(all, Loop, at->loop);
    loop->last = graph->routine->sites[node];
    loop->size++;
    if (at->is_entry && loop->header == NO_ID)
        loop->header = loop->last;
}

// Makes a loop of each cycle that is left, and returns whether there was any.
static bool add_level(FlowGraph *graph, uint32_t depth)
{
    GArray *all = graph->loops->all;
    guint known = all->len;

    find_components(graph);
    g_autofree Marks *marks = mark_nodes(graph);
    for (uint32_t node = 0; node <= graph->hub; node++)
        if (marks[node].in_cycle)
            join_loop(graph, node, marks, depth);
    for (LoopId id = known; id < all->len; id++) {
        Loop *loop = &g_array_index(all, Loop, id);

        if (loop->header == NO_ID) {
            loop->header = loop->first;
            graph->nodes[graph->routines->position[loop->first]].is_entry = true;
        }
    }
    return all->len > known;
}

static void find_in_routine(FlowGraph graph)
{
    g_autofree FlowNode *nodes = graph.nodes = g_new0(FlowNode, graph.hub + 2);
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(uint32_t));
    uint32_t depth = 1;

    graph.edges = edges;
    graph.open = open;
    for (uint32_t node = 0; node <= graph.hub; node++)
        nodes[node].loop = NO_ID;
    add_edges(&graph);
    while (depth <= LOOPS_MAX_DEPTH && add_level(&graph, depth))
        depth++;
    for (uint32_t node = 0; node < graph.hub; node++)
        graph.loops->of_site[graph.routine->sites[node]] = nodes[node].loop;
}

Loops *loops_find(const Profile *profile, const Routines *routines)
{
    Loops *loops = g_new(Loops, 1);

    loops->all = g_array_new(false, false, sizeof(Loop));
    loops->of_site = g_new(LoopId, profile->sites->len);
    for (guint i = 0; i < routines->all->len; i++) {
        const Routine *routine = routines_get(routines, i);

        find_in_routine((FlowGraph){ profile, routines, routine, loops, .hub = routine->count });
    }
    return loops;
}

void loops_free(Loops *loops)
{
    g_array_unref(loops->all);
    g_free(loops->of_site);
    g_free(loops);
}

bool loops_hold(const Loops *loops, LoopId loop, SiteId site)
{
    LoopId around = loops->of_site[site];

    while (around != NO_ID && around != loop)
        around = loops_get(loops, around)->parent;
    return around != NO_ID;
}
