#include "analysis/infer/graph.h"

#include "report/shares.h"

// How far from a sample to decode, in instructions. These trade time for context: an instruction
// with 6% of the samples gets a loop of 250 instructions, and a cold one only its neighbours.
#define NEGLIGIBLE_REACH 1
#define LEAST_REACH 6
#define MOST_REACH 250
#define REACH_PER_SHARE 4000

#define TYPICAL_SAMPLES 1000 // where a listing does not say: its percentages then step by 0.1

Vertex *graph_vertex(const Graph *graph, SiteId site)
{
    return site == NO_ID ? NULL : graph->of_site[site];
}

static SiteId site_run_next(const Graph *graph, SiteId site)
{
    return insn_falls_through(insn_table_get(graph->insns, site))
               ? profile_site_after(graph->profile, site)
               : NO_ID;
}

static void reach_site(Graph *graph, SiteId site, uint32_t reach, GPtrArray *pending)
{
    if (site == NO_ID)
        return;
    Vertex *vertex = graph->of_site[site];
    if (!vertex) {
        vertex = graph->of_site[site] = &graph->pool[graph->vertices->len];
        vertex->site = site;
        vertex->insn = insn_table_get(graph->insns, site);
        g_ptr_array_add(graph->vertices, vertex);
    }
    if (reach > vertex->reach) {
        vertex->reach = reach;
        g_ptr_array_add(pending, vertex);
    }
}

// Few sampled branches have both sides hot, so each costs more of the reach.
static void spread(Graph *graph, const Vertex *vertex, GPtrArray *pending)
{
    SiteId site = vertex->site, before = profile_site_before(graph->profile, site);
    uint32_t reach = vertex->insn->flow == FLOW_NEXT ? vertex->reach - 1 : vertex->reach * 3 / 4;

    reach_site(graph, site_run_next(graph, site), reach, pending);
    reach_site(graph, profile_branch_target(graph->profile, site, vertex->insn), reach, pending);
    if (before != NO_ID && insn_falls_through(insn_table_get(graph->insns, before)))
        reach_site(graph, before, reach, pending);
}

static void add_around(Graph *graph, SiteId site, double share, GPtrArray *pending)
{
    double reach =
        share < NEGLIGIBLE_SHARE ? NEGLIGIBLE_REACH : LEAST_REACH + share * REACH_PER_SHARE;

    reach_site(graph, site, (uint32_t)MIN(reach, MOST_REACH), pending);
    for (guint i = 0; i < pending->len; i++)
        spread(graph, pending->pdata[i], pending);
    g_ptr_array_set_size(pending, 0);
}

static void add_vertices(Graph *graph, const double *shares)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();

    for (SiteId site = 0; site < graph->profile->sites->len; site++) {
        if (shares[site] > 0) {
            add_around(graph, site, shares[site], pending);
            graph->of_site[site]->share = shares[site];
            graph->sample_share = MIN(graph->sample_share, shares[site]);
        }
    }
    for (guint i = 0; i < graph->profile->branches->len; i++) {
        const Branch *branch = graph->profile->branches->pdata[i];

        add_around(graph, branch->from, NEGLIGIBLE_SHARE, pending);
        add_around(graph, branch->to, NEGLIGIBLE_SHARE, pending);
    }
}

typedef struct {
    uint64_t object, position;
    Vertex *vertex;
} GraphPlace;

static int by_place(const void *a, const void *b)
{
    const GraphPlace *one = a, *other = b;

    return one->object != other->object ? compare_ids(one->object, other->object)
                                        : compare_ids(one->position, other->position);
}

// A listing's functions may share addresses, but its sites are in order already. Others mostly are.
static void sort_vertices(Graph *graph)
{
    const Profile *profile = graph->profile;
    g_autofree GraphPlace *places = g_new(GraphPlace, graph->vertices->len + 1);
    guint count = 0;

    for (SiteId id = 0; id < profile->sites->len; id++) {
        const Site *site = profile_site(profile, id);

        if (graph->of_site[id])
            places[count++] =
                (GraphPlace){ site->object, profile->listing->len ? id : site->elf_addr,
                              graph->of_site[id] };
    }
    qsort(places, count, sizeof *places, by_place);
    for (guint i = 0; i < count; i++)
        graph->vertices->pdata[i] = places[i].vertex;
}

Edge *graph_link(Graph *graph, Vertex *from, Vertex *to, EdgeKind kind)
{
    Edge *edge = g_new(Edge, 1);

    *edge = (Edge){ from, to, from->out, to->in, .kind = kind };
    g_ptr_array_add(graph->edges, edge);
    return from->out = to->in = edge;
}

static void link_target(Graph *graph, Vertex *vertex)
{
    Vertex *target =
        graph_vertex(graph, profile_branch_target(graph->profile, vertex->site, vertex->insn));

    if (target)
        graph_link(graph, vertex, target, vertex->insn->flow == FLOW_CALL ? EDGE_CALL : EDGE_JUMP);
}

// The padding before a function or a switch's case never runs.
static void link_next(Graph *graph, Vertex *vertex)
{
    Vertex *next = graph_vertex(graph, site_run_next(graph, vertex->site));
    bool is_padding = !vertex->in && vertex->share == 0 && vertex->insn->meaning == MEANS_NOTHING;

    if (next && !is_padding)
        vertex->next = graph_link(graph, vertex, next, EDGE_NEXT)->to;
}

Graph *graph_new(InsnTable *insns, const double *shares, uint64_t sample_count)
{
    Graph *graph = g_new(Graph, 1);

    *graph = (Graph){ insns,
                      insns->profile,
                      g_ptr_array_new(),
                      g_ptr_array_new_with_free_func(g_free),
                      g_new0(Vertex *, insns->profile->sites->len),
                      .pool = g_new0(Vertex, insns->profile->sites->len),
                      .sample_share = 1 / (sample_count ? (double)sample_count : TYPICAL_SAMPLES) };
    add_vertices(graph, shares);
    sort_vertices(graph);
    for (guint i = 0; i < graph->vertices->len; i++)
        link_target(graph, graph->vertices->pdata[i]);
    for (guint i = 0; i < graph->vertices->len; i++)
        link_next(graph, graph->vertices->pdata[i]);
    return graph;
}

void graph_free(Graph *graph)
{
    g_ptr_array_unref(graph->vertices);
    g_ptr_array_unref(graph->edges);
    g_free(graph->of_site);
    g_free(graph->pool);
    g_free(graph);
}

// A listing's functions may share addresses, and it may show them only from the middle on.
Vertex *graph_entry_of(const Graph *graph, const Vertex *vertex)
{
    const Profile *profile = graph->profile;
    const Site *site = profile_site(profile, vertex->site);

    if (site->function == NO_ID)
        return NULL;
    uint64_t start = profile_function(profile, site->function)->elf_addr;
    Vertex *entry = graph_vertex(graph, profile_find_site(profile, site->object, start));
    if (!entry || profile_site(profile, entry->site)->function != site->function)
        return NULL;
    const ListingRow *row = profile_listing_row(profile, entry->site);
    return !row || row->is_entry ? entry : NULL;
}
