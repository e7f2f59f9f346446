// Feeds a Profile's windows to the footprints and then to the model, one at a time.
#include "analysis/blame/blame.h"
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

static void survey_window(void *job, void *footprints)
{
    g_autofree Unpacked *unpacked = job;

    footprints_add(footprints, unpacked->window, unpacked->trace);
    trace_free(unpacked->trace);
}

static bool survey_windows(Analysis *analysis, GError **error)
{
    g_autoptr(Worker) surveyor =
        worker_new("unskid-footprints", survey_window, analysis->footprints);

    for (guint i = 0; i < analysis->profile->windows->len; i++) {
        const Window *window = profile_window(analysis->profile, i);

        if (!window->trace)
            continue;
        Unpacked unpacked = { window, unpack(analysis->profile, i, error) };
        if (!unpacked.trace)
            return false;
        worker_hand_over(surveyor, g_memdup2(&unpacked, sizeof unpacked));
    }
    return true;
}

static double mean_span_ns(const Profile *profile)
{
    double total = 1;

    for (guint i = 0; i < profile->windows->len; i++)
        total += (double)profile_window(profile, i)->span_ns / profile->windows->len;
    return total;
}

static void model_window(Analysis *analysis, Model *model, const Window *window, Trace *trace,
                         double weight)
{
    SiteId last = g_array_index(trace->steps, Step, trace->steps->len - 1).site;

    callers_add_window(analysis->callers, window, trace, weight);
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
    if (!survey_windows(analysis, error))
        return false;
    Model *model = model_new(analysis->insns, analysis->footprints, analysis->facts);
    for (guint i = 0; i < profile->windows->len; i++) {
        const Window *window = profile_window(profile, i);

        if (!window->trace ||
            !selection_has_thread(profile, analysis->options->thread, window->thread))
            continue;
        g_autoptr(Trace) trace = unpack(profile, i, NULL);
        if (trace->steps->len)
            model_window(analysis, model, window, g_steal_pointer(&trace),
                         MAX((double)window->span_ns / mean_ns, LEAST_WEIGHT));
    }
    model_free(model);
    for (SiteId site = 0; site < profile->sites->len; site++)
        if (analysis->facts->by_site[site])
            add_to_totals(&analysis->report->modelled, insn_table_get(analysis->insns, site),
                          analysis->facts->by_site[site]);
    analysis->report->model_ns = clock_now_ns() - start_ns;
    return true;
}
