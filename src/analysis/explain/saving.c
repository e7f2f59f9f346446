#include "analysis/explain/saving.h"

#include "analysis/explain/verdict.h"
#include "base/units.h"
#include "report/hotspot.h"

// The saving within a loop that takes so much would only repeat that of the run.
#define MOST_OF_THE_RUN 0.9
// Many small hotspots can share one finding in a library, and nobody misses a result for those.
#define LEAST_REFERRED_SHARE 0.05

static Finding *finding_at(Report *report, SiteId site)
{
    const Blamed *blamed = report_blamed(report, site);

    if (blamed && blamed->finding != NO_ID)
        return report->findings->pdata[blamed->finding];
    for (guint i = report->findings->len;
         i-- && ((Finding *)report->findings->pdata[i])->share == 0;) {
        if (finding_culprit(report->findings->pdata[i]) == site)
            return report->findings->pdata[i];
    }
    return NULL;
}

static Finding *add_blameless(Report *report, SiteId site)
{
    Finding *finding = finding_new(CAUSE_UNKNOWN);
    uint32_t index = report->instruction_of_site[site];

    g_array_append_vals(finding->culprits, &(SiteShare){ site, 0 }, 1);
    finding->explanation = g_strdup("None of the sampled time is blamed on it.");
    if (index != NO_ID)
        g_array_index(report->instructions, Blamed, index).finding = report->findings->len;
    g_ptr_array_add(report->findings, finding);
    return finding;
}

static void add_experiment(Finding *finding, const Experiment *experiment)
{
    g_ptr_array_add(finding->experiments, (void *)experiment);
    finding->requested |= experiment->location != NULL;
}

static const Experiment *experiment_of(const Finding *finding, guint index)
{
    return finding->experiments->pdata[index];
}

// As a part of `whole`.
static void say_range(GString *text, const Experiment *experiment, double whole)
{
    Quantity low = units_percent(MIN(experiment->low / whole, 1)),
             high = units_percent(MIN(experiment->high / whole, 1));

    if (experiment->low <= 0)
        g_string_append_printf(text, "at most %s", high.text);
    else if (g_str_equal(low.text, high.text))
        g_string_append(text, high.text);
    else
        g_string_append_printf(text, "%s to %s", low.text, high.text);
}

static void say_saving(GString *text, const Experiment *result)
{
    g_string_append_printf(text, "With %s, the run would take ", experiment_variant(result));
    say_range(text, result, 1);
    g_string_append(text, " less CPU time");
}

static void say_saving_in_loop(GString *text, const Experiment *result)
{
    if (result->low > 0 && result->loop_share > 0 && result->loop_share < MOST_OF_THE_RUN) {
        g_string_append(text, " (");
        say_range(text, result, result->loop_share);
        g_string_append(text, " of the time in its loop or function)");
    }
}

static char *tell_saving(const Finding *finding)
{
    const Experiment *best = finding->saving;
    GString *text = g_string_new(finding->acquitted ? "Not worth fixing. " : "");

    say_saving(text, best);
    if (!finding->acquitted)
        say_saving_in_loop(text, best);
    for (guint i = 0; i < finding->experiments->len; i++) {
        const Experiment *other = experiment_of(finding, i);

        if (!other->problem && other->remedy != best->remedy) {
            g_string_append_printf(text, "; with %s, ", experiment_variant(other));
            say_range(text, other, 1);
        }
    }
    return g_string_free(g_string_append_c(text, '.'), false);
}

static char *tell_problem(double share, const Experiment *failed)
{
    GString *text = g_string_new("");

    if (failed->remedy &&
        (failed->problem == PROBLEM_PARTIAL || failed->problem == PROBLEM_DIVERGED))
        g_string_append_printf(text, "It was tried with %s. ", experiment_variant(failed));
    if (failed->problem == PROBLEM_OTHER)
        g_string_append_printf(text, "No replay could be started: %s.", failed->detail);
    else
        g_string_append(text, experiment_problem_sentence(failed->problem));
    if (failed->problem == PROBLEM_KERNEL || failed->problem == PROBLEM_CONTENTION)
        g_string_append_printf(
            text, " The %s of the run that it holds is an upper bound on what a fix would save.",
            units_percent(share).text);
    return g_string_free(text, false);
}

static void conclude(const Report *report, Finding *finding)
{
    const Experiment *decisive = NULL;
    double bar = verdict_bar(report, finding, experiment_of(finding, 0)->site);
    SavingVerdict verdict = verdict_of_all(finding->experiments, bar, &decisive);

    if (verdict == SAVING_UNKNOWN) {
        finding->verdict = tell_problem(finding->share, decisive);
        return;
    }
    finding->saving = decisive;
    finding->evidence = EVIDENCE_MEASURED;
    finding->acquitted = verdict == SAVING_ACQUITTED;
    finding->verdict = tell_saving(finding);
    if (finding->acquitted)
        g_clear_pointer(&finding->advice, g_free);
    else if (decisive->low > 0)
        finding->doubt = DOUBT_NONE;
}

static guint experiments_shown(const Report *report, const ReportOptions *options)
{
    bool is_whole_time = !options->thread && report->event != NO_ID &&
                         profile_event(report->profile, report->event)->kind == EVENT_TIME;

    return is_whole_time ? report->profile->experiments->len : 0;
}

void saving_attach(Report *report, const ReportOptions *options)
{
    for (guint i = 0; i < experiments_shown(report, options); i++) {
        const Experiment *experiment = &g_array_index(report->profile->experiments, Experiment, i);

        if (!remedy_is_for_hotspot(experiment->remedy))
            add_experiment(finding_at(report, experiment->site)
                               ?: add_blameless(report, experiment->site),
                           experiment);
    }
    for (guint i = 0; i < report->findings->len; i++) {
        Finding *finding = report->findings->pdata[i];

        if (finding->experiments->len)
            conclude(report, finding);
    }
}

static double blame_at(const Hotspot *hotspot, SiteId site)
{
    double share = 0;

    for (guint i = 0; i < hotspot->portions->len; i++) {
        const Portion *portion = &g_array_index(hotspot->portions, Portion, i);

        share += portion->culprit == site ? portion->share : 0;
    }
    return share;
}

// The one that a group was tested for. An instruction in a library is to blame in all that call it,
// and the call that stands for a line may have no blame at all. NULL if there is none.
static Hotspot *hotspot_of_site(const Report *report, SiteId site)
{
    Hotspot *best = NULL;
    double most = 0;

    for (guint i = 0; i < report->hotspots->len; i++) {
        Hotspot *hotspot = report->hotspots->pdata[i];
        double share = blame_at(hotspot, site);

        if (share > most || (!best && hotspot->level.site == site)) {
            best = hotspot;
            most = share;
        }
    }
    return best;
}

static bool saves_more(const Experiment *one, const Experiment *other)
{
    return !other || one->low + one->high > other->low + other->high;
}

static void add_to_hotspot(Hotspot *hotspot, const Experiment *experiment)
{
    if (experiment->problem) {
        hotspot->verdict = hotspot->verdict ?: tell_problem(hotspot->share, experiment);
        return;
    }
    g_autofree char *of_culprit = hotspot->verdict;
    GString *text = g_string_new("");

    say_saving(text, experiment);
    say_saving_in_loop(text, experiment);
    g_string_append_c(text, '.');
    if (hotspot->saving)
        g_string_append_printf(text, " For its culprit alone: %s", of_culprit);
    hotspot->verdict = g_string_free(text, false);
    if (saves_more(experiment, hotspot->saving))
        hotspot->saving = experiment;
}

static void refer_to_findings(const Report *report, Hotspot *hotspot)
{
    if (!hotspot->verdict && hotspot->share >= LEAST_REFERRED_SHARE &&
        hotspot_main_finding(report, hotspot)->verdict)
        hotspot->verdict = g_strdup("No one change covers all of it. For its costliest instruction "
                                    "alone, see --findings.");
}

void saving_attach_to_hotspots(Report *report, const ReportOptions *options)
{
    for (guint i = 0; i < report->hotspots->len; i++) {
        Hotspot *hotspot = report->hotspots->pdata[i];

        if (hotspot_has_culprit(hotspot)) {
            hotspot->saving = hotspot_main_finding(report, hotspot)->saving;
            hotspot->verdict = g_strdup(hotspot_main_finding(report, hotspot)->verdict);
        }
    }
    for (guint i = 0; i < experiments_shown(report, options); i++) {
        const Experiment *experiment = &g_array_index(report->profile->experiments, Experiment, i);
        Hotspot *hotspot = remedy_is_for_hotspot(experiment->remedy)
                               ? hotspot_of_site(report, experiment->site)
                               : NULL;

        if (hotspot)
            add_to_hotspot(hotspot, experiment);
    }
    for (guint i = 0; i < report->hotspots->len; i++)
        refer_to_findings(report, report->hotspots->pdata[i]);
}
