#include "model/path.h"

#include "model/cache.h"
#include "model/landing.h"

// The short work that a mispredicted branch waited for would be hidden if it were predicted, so
// this much of it counts as the branch's. More than that is a chain in its own right.
#define RESOLVE_CYCLES 24
// Most edges are a fraction of a cycle, and each joins another pair of instructions. Where they
// are sampled, it is those shorter than this, about once in so many cycles.
#define GRAIN_CYCLES 8

typedef struct {
    const Timeline *timeline;
    InsnTable *insns;
    Facts *facts;
    GArray *charges;
    double start, end; // the times that count
    uint32_t oldest;   // the step that is the oldest at the walk's time
    SiteId branch;     // the mispredicted branch whose inputs the walk is in, or NO_ID
    bool found_feeder, spreads;
    double resolve_cycles; // left of RESOLVE_CYCLES
    double grain_cycles, until_sample;
    uint32_t draws;
} PathWalk;

static double oldest_since(const PathWalk *walk)
{
    return timeline_time_after(walk->timeline, walk->oldest);
}

static void find_oldest(PathWalk *walk, double time)
{
    while (walk->oldest && oldest_since(walk) >= time)
        walk->oldest--;
}

static void charge_oldest(PathWalk *walk, Charge charge)
{
    LandingSteps steps = landing_steps(walk->timeline, walk->insns, walk->oldest);
    uint32_t landing =
        walk->spreads ? landing_draw(steps, (uint32_t)scramble(++walk->draws)) : steps.first;
    PathCharge landed = { landing < walk->timeline->step_count ? walk->timeline->steps[landing].site
                                                               : NO_ID,
                          charge };

    g_array_append_val(walk->charges, landed);
}

// Divides the cycles from `start` to `end` among the places where their samples would land.
static void charge_interval(PathWalk *walk, double start, double end, SiteId culprit, Cause cause)
{
    while (end > start) {
        find_oldest(walk, end);

        double from = MAX(start, oldest_since(walk));
        charge_oldest(walk, (Charge){ culprit, cause, end - from });
        end = from;
    }
}

// The gaps vary, or they would keep step with a loop.
static void charge_cycles(PathWalk *walk, double start, double end, SiteId culprit, Cause cause)
{
    start = MAX(start, walk->start);
    end = MIN(end, walk->end);
    if (end <= start)
        return;
    if (end - start >= walk->grain_cycles) {
        charge_interval(walk, start, end, culprit, cause);
        return;
    }
    for (walk->until_sample -= end - start; walk->until_sample < 0;) {
        find_oldest(walk, start - walk->until_sample);
        charge_oldest(walk, (Charge){ culprit, cause, GRAIN_CYCLES });
        walk->until_sample += GRAIN_CYCLES * (0.5 + ++walk->draws * UINT32_C(2654435769) / 0x1p32);
    }
}

static bool is_short_work(Cause cause)
{
    return cause_is_cheap_work(cause) || cause == CAUSE_STORE_FORWARD;
}

static void note_inputs(PathWalk *walk, uint32_t id, SiteId site)
{
    uint32_t from = walk->timeline->nodes[id].from, producer = from / STAGE_COUNT;
    PipelineStage stage = id % STAGE_COUNT;

    if (stage == STAGE_DISPATCH)
        walk->branch = NO_ID;
    if (!walk->facts)
        return;
    if (walk->branch != NO_ID && stage == STAGE_MEMORY && !walk->found_feeder) {
        vote_cast(&facts_of(walk->facts, walk->branch)->feeder, site, 1);
        walk->found_feeder = true;
    }
    if ((stage == STAGE_MEMORY || stage == STAGE_RESULT) && from % STAGE_COUNT == STAGE_RESULT)
        vote_cast(&facts_of(walk->facts, site)->producer, walk->timeline->steps[producer].site, 1);
}

static void charge_edge(PathWalk *walk, uint32_t id)
{
    const Node *node = &walk->timeline->nodes[id];
    SiteId culprit = walk->timeline->steps[id / STAGE_COUNT - node->culprit_distance].site;
    double start = walk->timeline->nodes[node->from].time, cycles = node->time - start;

    note_inputs(walk, id, culprit);
    if (walk->branch != NO_ID && is_short_work(node->cause) && cycles <= walk->resolve_cycles) {
        walk->resolve_cycles -= cycles;
        charge_cycles(walk, start, node->time, walk->branch, CAUSE_BRANCH_MISS);
        return;
    }
    if (cycles > 0)
        charge_cycles(walk, start, node->time, culprit, node->cause);
    if (node->cause == CAUSE_BRANCH_MISS) {
        walk->branch = culprit;
        walk->found_feeder = false;
        walk->resolve_cycles = RESOLVE_CYCLES;
    }
}

double path_walk(const Timeline *timeline, PathSpan span, InsnTable *insns, Facts *facts,
                 GArray *charges)
{
    const Node *nodes = timeline->nodes;
    PathWalk walk = { timeline,
                      insns,
                      facts,
                      charges,
                      timeline_time_after(timeline, span.first),
                      timeline_time_after(timeline, span.end),
                      timeline->step_count - 1,
                      .branch = NO_ID,
                      .spreads = span.spreads,
                      .grain_cycles = span.sampled ? GRAIN_CYCLES : 0,
                      .until_sample = GRAIN_CYCLES / 2.0 };

    for (uint32_t id = node_of(walk.oldest, STAGE_COMMIT);
         nodes[id].from != NO_ID && nodes[id].time >= walk.start; id = nodes[id].from)
        charge_edge(&walk, id);
    return walk.end - walk.start;
}

void path_settle(GArray *charges, double weight, Facts *facts)
{
    for (guint i = 0; i < charges->len; i++) {
        PathCharge landed = g_array_index(charges, PathCharge, i);

        landed.charge.cycles *= weight;
        facts_of(facts, landed.charge.culprit)->cause_cycles[landed.charge.cause] +=
            landed.charge.cycles;
        if (landed.landing != NO_ID)
            facts_charge(facts_of(facts, landed.landing), landed.charge);
    }
    g_array_set_size(charges, 0);
}

void path_charge(const Timeline *timeline, InsnTable *insns, double weight, Facts *facts)
{
    g_autoptr(GArray) charges = g_array_new(false, false, sizeof(PathCharge));

    if (timeline->step_count)
        path_walk(timeline, (PathSpan){ .end = timeline->step_count }, insns, facts, charges);
    path_settle(charges, weight, facts);
}
