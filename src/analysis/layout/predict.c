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

// Of the struct's blame. The model draws some latencies by address, so moving the addresses alone
// changes its cycles by a few percent.
#define NOISE_PART 0.1

typedef struct {
    const Study *study;
    InsnTable *insns;
    double *weights;   // by start: what one of its cycles stands for; set by the first run
    double own_cycles; // weighted: those charged to the struct's instructions in the first run
} Bench;

typedef struct {
    Simulator *simulator;
    Pipeline *pipeline;
    Facts *facts;
} Core;

static bool has_objects(const Study *study, guint index)
{
    const uint64_t *objects = study->objects->pdata[index];

    for (guint i = 0; i < starts_get(study->analysis->starts, index)->trace->accesses->len; i++)
        if (objects[i])
            return true;
    return false;
}

// A start stands for its window's part of the run however many cycles it takes, as in the model.
static double time_start(Bench *bench, const Core *core, guint index, const Trace *trace)
{
    const Analysis *analysis = bench->study->analysis;
    const WindowStart *start = starts_get(analysis->starts, index);
    const Step *steps = (const Step *)trace->steps->data;
    uint32_t count = trace->steps->len, first = MIN(LEAD_IN_STEPS, count / 4);
    g_autofree Outcome *outcomes = g_new0(Outcome, count);

    simulator_run(core->simulator, start->window, trace, outcomes);
    corrections_apply(analysis->corrections, &analysis->profile->machine, index, steps, outcomes,
                      count);

    Timeline timeline = pipeline_run(core->pipeline, steps, outcomes, count);
    double cycles = timeline_time_after(&timeline, count) - timeline_time_after(&timeline, first);
    if (bench->weights[index] == 0) {
        g_autoptr(GArray) charges = g_array_new(false, false, sizeof(PathCharge));

        bench->weights[index] = start->weight / MAX(cycles, 1);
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

// Returns the weighted cycles. `plan` is NULL for the layout as it is, which must come first.
static double time_plan(Bench *bench, const LayoutPlan *plan)
{
    const Study *study = bench->study;
    const GArray *starts = study->analysis->starts;
    guint site_count = study->analysis->profile->sites->len;
    g_autoptr(GPtrArray) traces =
        g_ptr_array_new_with_free_func(plan ? (GDestroyNotify)trace_free : NULL);
    g_autoptr(Footprints) footprints = footprints_new(site_count);
    g_autoptr(Facts) facts = facts_new(site_count);
    double cycles = 0;

    for (guint i = 0; i < starts->len; i++) {
        g_ptr_array_add(traces,
                        plan ? rearrange_start(study, plan, i) : starts_get(starts, i)->trace);
        footprints_add(footprints, starts_get(starts, i)->window, traces->pdata[i]);
    }

    g_autoptr(Simulator) simulator = simulator_new(bench->insns, footprints, facts);
    g_autoptr(Pipeline) pipeline = pipeline_new(&study->analysis->profile->machine, bench->insns);
    for (guint i = 0; i < starts->len; i++)
        if (has_objects(study, i))
            cycles += time_start(bench, &(Core){ simulator, pipeline, facts }, i, traces->pdata[i]);
    if (!plan)
        bench->own_cycles = charged_to_struct(study, facts);
    return cycles;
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

void study_predict(Study *study)
{
    g_autoptr(GArray) regions = regions_after(study);
    Profile profile = *study->analysis->profile;
    InsnTable insns = { &profile, study->analysis->insns->by_site };
    g_autofree double *weights = g_new0(double, study->analysis->starts->len);
    Bench bench = { study, &insns, weights, 0 };

    profile.regions = regions;

    double before = time_plan(&bench, NULL), slowness = slowness_of(study);
    for (guint i = 0; i < study->layout->plans->len && bench.own_cycles > 0; i++) {
        LayoutPlan *plan = type_layout_plan(study->layout, i);
        double removed =
            part_removed((before - time_plan(&bench, plan)) / bench.own_cycles, slowness);

        plan->saving = study->user_share * MIN(removed, 1);
        plan->gains = removed >= NOISE_PART && plan->saving >= LAYOUT_LEAST_SHARE;
    }
}
