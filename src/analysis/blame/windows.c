// Takes a Profile's windows through the model twice: their starts, to fit it to the samples, and
// then all of each.
#include "analysis/blame/blame.h"
#include "analysis/data/addresses.h"
#include "analysis/fit/fit.h"
#include "analysis/state/selection.h"
#include "base/clock.h"
#include "base/worker.h"
#include "model/model.h"

// A window that follows straight on from another has no span, yet is evidence.
#define LEAST_WEIGHT 0.125

typedef struct {
    const Window *window;
    Trace *trace;
} Unpacked;

static Trace *unpack(const Profile *profile, guint index, GError **error)
{
    Trace *trace = trace_unpack(profile_window(profile, index)->trace, profile->sites->len, error);

    if (!trace)
        g_prefix_error(error, "window %u: ", index + 1);
    return trace;
}

static double mean_span_ns(const Profile *profile)
{
    double total = 1;

    for (guint i = 0; i < profile->windows->len; i++)
        total += (double)profile_window(profile, i)->span_ns / profile->windows->len;
    return total;
}

// How much of the run the window stands for; 0 if it is not to be modelled.
static double weight_of(const Analysis *analysis, const Window *window, double mean_ns)
{
    if (!window->trace ||
        !selection_has_thread(analysis->profile, analysis->options->thread, window->thread))
        return 0;
    return MAX((double)window->span_ns / mean_ns, LEAST_WEIGHT);
}

static void add_to_footprints(void *job, void *footprints)
{
    g_autofree Unpacked *unpacked = job;

    footprints_add(footprints, unpacked->window, unpacked->trace);
    trace_free(unpacked->trace);
}

// The footprints take every thread's windows, since threads share lines.
static bool read_windows(Analysis *analysis, double mean_ns, GError **error)
{
    g_autoptr(Worker) worker =
        worker_new("unskid-footprint", add_to_footprints, analysis->footprints);

    for (guint i = 0; i < analysis->profile->windows->len; i++) {
        const Window *window = profile_window(analysis->profile, i);
        double weight = weight_of(analysis, window, mean_ns);

        if (!window->trace)
            continue;
        Unpacked unpacked = { window, unpack(analysis->profile, i, error) };
        if (!unpacked.trace)
            return false;
        if (weight > 0)
            starts_add(analysis->starts, analysis->profile, window, unpacked.trace, weight);
        worker_hand_over(worker, g_memdup2(&unpacked, sizeof unpacked));
    }
    return true;
}

// By site. A sample counts by its weight, since the rate can change during a run.
static double *count_skidded_samples(const Report *report)
{
    double *samples = g_new0(double, report->profile->sites->len);

    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];

        if (tally->sample.kind == SAMPLE_SKIDDED && tally->weight > 0)
            samples[tally->sample.site] += tally->weight / report->weight * (double)report->samples;
    }
    return samples;
}

static bool find_corrections(Analysis *analysis, double mean_ns, GError **error)
{
    if (!read_windows(analysis, mean_ns, error))
        return false;
    corrections_from_timings(analysis->insns, analysis->corrections);
    if (analysis->event != EVENT_TIME || analysis->report->precise)
        return true;

    g_autoptr(Pilot) pilot = pilot_new(analysis->starts);
    g_autoptr(GArray) excerpts = pilot_excerpts(pilot, analysis->insns, analysis->footprints);
    g_autofree double *samples = count_skidded_samples(analysis->report);
    fit_model(analysis, excerpts, samples);
    return true;
}

static void model_window(Analysis *analysis, Model *model, const Window *window, Trace *trace,
                         double weight)
{
    SiteId last = g_array_index(trace->steps, Step, trace->steps->len - 1).site;

    callers_add_window(analysis->callers, window, trace, weight);
    addresses_add_window(analysis->addresses, window, trace);
    if (window->end == WINDOW_SYSCALL)
        vote_cast(&analysis->syscalls[last], window->syscall, 1);
    analysis->report->windows++;
    analysis->report->modelled_steps += trace->steps->len;
    model_run(model, window, trace, weight);
}

static void add_to_totals(ModelTotals *totals, const Insn *insn, const SiteFacts *facts)
{
    uint64_t l2_misses = facts->served[LEVEL_L3] + facts->served[LEVEL_MEMORY];

    if (insn->flow == FLOW_CONDITIONAL || (insn->indirect && insn->flow != FLOW_RETURN)) {
        totals->branches += facts->executions;
        totals->mispredicts += facts->mispredicts;
    }
    totals->accesses += facts->accesses;
    totals->l1_misses += facts->served[LEVEL_L2] + l2_misses;
    totals->l2_misses += l2_misses;
}

bool analysis_model_windows(Analysis *analysis, GError **error)
{
    const Profile *profile = analysis->profile;
    uint64_t start_ns = clock_now_ns();
    double mean_ns = mean_span_ns(profile);

    if (!profile->windows->len)
        return true;
    if (!find_corrections(analysis, mean_ns, error))
        return false;
    Model *model = model_new(analysis->insns, analysis->footprints, analysis->facts);
    model_correct(model, analysis->corrections);
    for (guint i = 0; i < profile->windows->len; i++) {
        const Window *window = profile_window(profile, i);
        double weight = weight_of(analysis, window, mean_ns);

        if (weight == 0)
            continue;
        g_autoptr(Trace) trace = unpack(profile, i, NULL);
        if (trace->steps->len)
            model_window(analysis, model, window, g_steal_pointer(&trace), weight);
    }
    model_free(model);
    for (SiteId site = 0; site < profile->sites->len; site++)
        if (analysis->facts->by_site[site])
            add_to_totals(&analysis->report->modelled, insn_table_get(analysis->insns, site),
                          analysis->facts->by_site[site]);
    analysis->report->model_ns = clock_now_ns() - start_ns;
    return true;
}
