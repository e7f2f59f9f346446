// Predicts what a plan saves, by timing the windows' starts as they are and rearranged.
//
// The model's cycles are not the run's. So the cycles that a plan removes are taken as a part of
// those that the model charges to the struct's instructions, and the saving is that part of their
// blame, which comes from samples.
#include "analysis/layout/rearrange.h"
#include "model/path.h"
#include "model/simulator.h"

#include <math.h>

// An empty pipeline waits for its first misses one after another, so these steps do not count.
enum { LEAD_IN_STEPS = 512 };
// The footprints need all of the starts, but timing, which is slower, settles on far less.
enum { TIMED_STEPS = 100000, LEAST_TIMED_STEPS = 2048 }; // in all; of one start

// Of the struct's blame: the model's own errors are at least this large.
#define LEAST_PART 0.1
#define NOISE_SIGMAS 2

typedef struct {
    const Study *study;
    InsnTable *insns;
    const Correction *corrections;
    GArray *timed;     // guint: the starts that have objects
    double *weights;   // by start: what one of its cycles stands for; set by the first run
    double own_cycles; // weighted: those charged to the struct's instructions in the first run
} Bench;

// Weighted cycles that a plan removes. The model draws some latencies by address, so moving the
// addresses makes a start faster or slower by chance. Those that got slower show by how much.
typedef struct {
    double cycles, variance;
} Gain;

typedef struct {
    Simulator *simulator;
    Pipeline *pipeline;
    Facts *facts;
} ModelledCore;

static GArray *starts_with_objects(const Study *study)
{
    GArray *indexes = g_array_new(false, false, sizeof(guint));

    for (guint i = 0; i < study->objects->len; i++) {
        const uint64_t *objects = study->objects->pdata[i];
        guint left = starts_get(study->analysis->starts, i)->trace->accesses->len;

        while (left && !objects[left - 1])
            left--;
        if (left)
            g_array_append_val(indexes, i);
    }
    return indexes;
}

// Returns weighted cycles. A start stands for its window's part of the run however long it takes,
// so in the first run they are just its weight.
static double time_start(Bench *bench, const ModelledCore *core, guint index, const Trace *whole)
{
    g_autoptr(Trace) trace =
        starts_cut(whole, MAX(TIMED_STEPS / bench->timed->len, LEAST_TIMED_STEPS));
    const Analysis *analysis = bench->study->analysis;
    const WindowStart *start = starts_get(analysis->starts, index);
    const Step *steps = (const Step *)trace->steps->data;
    uint32_t count = trace->steps->len, first = MIN(LEAD_IN_STEPS, count / 4);
    g_autofree Outcome *outcomes = g_new0(Outcome, count);

    simulator_run(core->simulator, start->window, trace, outcomes);
    corrections_apply(bench->corrections, &analysis->profile->machine, index, steps, outcomes,
                      count);

    Timeline timeline = pipeline_run(core->pipeline, steps, outcomes, count);
    double cycles = MAX(timeline_cycles(&timeline, first, count), 1);
    if (bench->weights[index] == 0) {
        g_autoptr(GArray) charges = g_array_new(false, false, sizeof(PathCharge));

        bench->weights[index] = start->weight / cycles;
        path_walk(&timeline, (PathSpan){ first, count, .sampled = true }, bench->insns, core->facts,
                  charges);
        path_settle(charges, bench->weights[index], core->facts);
    }
    return cycles * bench->weights[index];
}

static double charged_to_struct(const Study *study, const Facts *facts)
{
    double cycles = 0;

    for (guint i = 0; i < study->uses->len; i++) {
        const SiteFacts *site = facts->by_site[g_array_index(study->uses, SiteUse, i).site];

        for (Cause cause = 0; site && cause < CAUSE_COUNT; cause++)
            cycles += site->cause_cycles[cause];
    }
    return cycles;
}

// `plan` is NULL for the layout as it is, which must come first.
static Gain time_plan(Bench *bench, const LayoutPlan *plan)
{
    const Study *study = bench->study;
    const GArray *starts = study->analysis->starts;
    guint site_count = study->analysis->profile->sites->len;
    g_autoptr(GPtrArray) traces =
        g_ptr_array_new_with_free_func(plan ? (GDestroyNotify)trace_free : NULL);
    g_autoptr(Footprints) footprints = footprints_new(site_count);
    g_autoptr(Facts) facts = facts_new(site_count);
    Gain gain = { 0 };

    for (guint i = 0; i < starts->len; i++) {
        g_ptr_array_add(traces,
                        plan ? rearrange_start(study, plan, i) : starts_get(starts, i)->trace);
        footprints_add(footprints, starts_get(starts, i)->window, traces->pdata[i]);
    }

    g_autoptr(Simulator) simulator = simulator_new(bench->insns, footprints, facts);
    g_autoptr(Pipeline) pipeline = pipeline_new(&study->analysis->profile->machine, bench->insns);
    for (guint i = 0; i < bench->timed->len; i++) {
        guint index = g_array_index(bench->timed, guint, i);
        double removed = starts_get(starts, index)->weight -
                         time_start(bench, &(ModelledCore){ simulator, pipeline, facts }, index,
                                    traces->pdata[index]);

        gain.cycles += removed;
        gain.variance += removed < 0 ? 2 * removed * removed : 0;
    }
    if (!plan)
        bench->own_cycles = charged_to_struct(study, facts);
    return gain;
}

// The Profile's regions, and the new arrays if they would be on huge pages as the old objects are.
static GArray *regions_after(const Study *study)
{
    const GArray *old = study->analysis->profile->regions;
    GArray *regions = g_array_new(false, false, sizeof(Region));

    for (guint i = 0; i < old->len; i++) {
        Region region = g_array_index(old, Region, i);
        Region added = { region.space, REARRANGED_START, UINT64_MAX, .huge_pages = true };

        g_array_append_val(regions, region);
        if (study->on_huge_pages && region.huge_pages)
            g_array_append_val(regions, added);
    }
    return regions;
}

// The real time of the struct's loops over the model's, if most of its blame is in loops whose
// speed was measured; otherwise 1.
static double slowness_of(const Study *study)
{
    double known = 0, sum = 0;

    for (guint i = 0; i < study->uses->len; i++) {
        SiteId site = g_array_index(study->uses, SiteUse, i).site;
        const Blamed *blamed = report_blamed(study->analysis->report, site);
        double slowness = study->analysis->doubts[site].slowness;

        if (blamed && slowness > 0) {
            known += blamed->share;
            sum += blamed->share * log(slowness);
        }
    }
    return known > study->layout->share / 2 ? exp(sum / known) : 1;
}

// A loop that really ran faster than the model did not wait as long as the model thinks, as when
// two threads that share a line seldom ran at once. That part of the wait is not there to remove.
static double part_removed(double modelled, double slowness)
{
    return slowness < 1 && modelled > 0 ? MAX(1 - (1 - modelled) / slowness, 0) : modelled;
}

// The spread lets rival culprits share the blame. Here it would make two misses that overlap take
// longer than one, since one of the two would always be drawn long.
static Correction *steady_corrections(const Analysis *analysis)
{
    guint site_count = analysis->profile->sites->len;
    Correction *corrections = g_memdup2(analysis->corrections, site_count * sizeof(Correction));

    for (SiteId site = 0; site < site_count; site++)
        corrections[site].miss_spread = 0;
    return corrections;
}

void study_predict(Study *study)
{
    g_autoptr(GArray) regions = regions_after(study);
    Profile profile = *study->analysis->profile;
    InsnTable insns = { &profile, study->analysis->insns->by_site };
    g_autofree double *weights = g_new0(double, study->analysis->starts->len);
    g_autoptr(GArray) timed = starts_with_objects(study);
    g_autofree Correction *corrections = steady_corrections(study->analysis);
    Bench bench = { study, &insns, corrections, timed, weights, 0 };

    profile.regions = regions;
    time_plan(&bench, NULL);
    for (guint i = 0; i < study->layout->plans->len && bench.own_cycles > 0; i++) {
        LayoutPlan *plan = type_layout_plan(study->layout, i);
        Gain gain = time_plan(&bench, plan);
        double removed = part_removed(gain.cycles / bench.own_cycles, slowness_of(study));

        plan->saving = study->user_share * MIN(removed, 1);
        plan->gains = removed >= LEAST_PART && plan->saving >= LAYOUT_LEAST_SHARE &&
                      gain.cycles > NOISE_SIGMAS * sqrt(gain.variance);
    }
}
