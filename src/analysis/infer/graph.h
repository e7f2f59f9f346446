// The control flow around the samples, with an estimate of how often each edge was followed.
//
// Only code near samples is decoded, and more of it around a larger share, so the cost follows the
// samples and not the size of the program.
#pragma once

#include "model/insn_table.h"

// How many earlier stores may hold up a later one. Their samples land 7 to 13 instructions later.
#define RECENT_STORES 6
// A landing with less than this, which a report shows as "<0.1%", gets only the cheapest analysis.
#define NEGLIGIBLE_SHARE 1e-4

typedef struct Vertex Vertex;
typedef struct Edge Edge;

typedef enum {
    EDGE_NEXT, // also from a call to where it returns
    EDGE_JUMP,
    EDGE_CALL,
} EdgeKind;

struct Edge {
    Vertex *from, *to;
    Edge *next_out, *next_in;
    EdgeKind kind;
    double weight;
    double of_arrivals;     // its part of the weight into `to`
    double of_departures;   // and out of `from`, among calls or among the others
    const Branch *recorded; // in branch stacks, or NULL
    double suspicion;       // how well a misprediction would explain the samples just after it
    double miss_rate;       // to assume in the model
};

// What the synthetic traces showed of an instruction's accesses.
typedef struct {
    uint32_t repeats; // executions after the first in a trace; the next four count among them
    uint32_t same, blurred, near, strided;
    bool follows_line;                     // an access just before it was to the same line
    bool line_is_written;                  // by a store in the same trace
    Vertex *store;                         // the one that its load overlapped
    bool blocked;                          // and that could not supply all of it
    uint32_t trace;                        // the latest that ran it
    uint64_t address, stride;              // there
    Vertex *earlier_stores[RECENT_STORES]; // off the stack, latest first; for a store or a fence
} Accesses;

struct Vertex {
    SiteId site;
    const Insn *insn;
    Edge *out, *in;
    Vertex *next;      // along its EDGE_NEXT, or NULL
    double share;      // of the samples, that landed here
    double miss_share; // of the samples of a branch-miss event that was recorded alongside
    double frequency;  // of execution, in a unit that only compares vertices
    uint32_t reach;    // how many more instructions to decode beyond it
    uint32_t trace;    // the latest synthetic one that ran it
    bool loops;        // a trace ran it twice
    Accesses accesses;
};

typedef struct {
    InsnTable *insns;
    const Profile *profile;
    GPtrArray *vertices; // by object and address
    GPtrArray *edges;
    Vertex **of_site; // NULL far from any sample
    Vertex
        *pool; // holds the vertices; it has room for every site, but only what is used is touched
    double sample_share; // of one sample, or the least that there is
} Graph;

// `shares` is by site. The edges have no weights yet.
Graph *graph_new(InsnTable *insns, const double *shares, uint64_t sample_count);
void graph_free(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)

Edge *graph_link(Graph *graph, Vertex *from, Vertex *to, EdgeKind kind);
// NULL for NO_ID too.
Vertex *graph_vertex(const Graph *graph, SiteId site);
// The first instruction of the vertex's function, or NULL.
Vertex *graph_entry_of(const Graph *graph, const Vertex *vertex);

static inline bool vertices_fuse(const Vertex *first, const Vertex *second)
{
    return first->insn->fusible && second->insn->flow == FLOW_CONDITIONAL;
}
