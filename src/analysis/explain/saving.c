#include "analysis/explain/saving.h"

#include "base/units.h"

// An instruction is acquitted if the most that any variant saves is under this part of the time
// that it seemed to hold, within these bounds.
#define FAIR_PART (1.0 / 3)
#define LEAST_BAR 0.005
#define HIGHEST_BAR 0.05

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
    const Experiment *best = finding->saving;

    g_ptr_array_add(finding->experiments, (void *)experiment);
    finding->requested |= experiment->location != NULL;
    if (!experiment->problem &&
        (!best || experiment->low + experiment->high > best->low + best->high))
        finding->saving = experiment;
}

static const Experiment *experiment_of(const Finding *finding, guint index)
{
    return finding->experiments->pdata[index];
}

double saving_bar(const Report *report, const Finding *finding, SiteId site)
{
    const Blamed *blamed = report_blamed(report, site);
    double held = MAX(finding ? finding->share : 0, blamed ? blamed->raw_share : 0);

    return CLAMP(FAIR_PART * held, LEAST_BAR, HIGHEST_BAR);
}

// Where the patch itself sets the pace, a timing rules no saving out.
static bool may_reach(const Experiment *experiment, double bar)
{
    return experiment->high >= bar || experiment->problem == PROBLEM_TOO_TIGHT;
}

// One that leaves room for a saving as large as the bar, or NULL.
static const Experiment *reaching(const Finding *finding, double bar, bool with_problem)
{
    for (guint i = 0; i < finding->experiments->len; i++) {
        const Experiment *experiment = experiment_of(finding, i);

        if (may_reach(experiment, bar) && with_problem == (experiment->problem != PROBLEM_NONE))
            return experiment;
    }
    return NULL;
}

static void say_range(GString *text, const Experiment *experiment)
{
    Quantity low = units_percent(experiment->low), high = units_percent(experiment->high);

    if (experiment->low <= 0)
        g_string_append_printf(text, "at most %s", high.text);
    else if (g_str_equal(low.text, high.text))
        g_string_append(text, high.text);
    else
        g_string_append_printf(text, "%s to %s", low.text, high.text);
}

static char *tell_saving(const Finding *finding)
{
    GString *text = g_string_new(finding->acquitted ? "Not worth fixing. With " : "With ");

    g_string_append_printf(text, "%s, the run would take ", experiment_variant(finding->saving));
    say_range(text, finding->saving);
    g_string_append(text, " less CPU time");
    for (guint i = 0; i < finding->experiments->len; i++) {
        const Experiment *other = experiment_of(finding, i);

        if (!other->problem && other->remedy != finding->saving->remedy) {
            g_string_append_printf(text, "; with %s, ", experiment_variant(other));
            say_range(text, other);
        }
    }
    return g_string_free(g_string_append_c(text, '.'), false);
}

static char *tell_problem(const Experiment *failed)
{
    GString *text = g_string_new("");

    if (failed->remedy &&
        (failed->problem == PROBLEM_PARTIAL || failed->problem == PROBLEM_DIVERGED))
        g_string_append_printf(text, "It was tried with %s. ", experiment_variant(failed));
    if (failed->problem == PROBLEM_OTHER)
        g_string_append_printf(text, "No replay could be started: %s.", failed->detail);
    else
        g_string_append(text, experiment_problem_sentence(failed->problem));
    return g_string_free(text, false);
}

// A variant that gains nothing proves nothing while a noisy one might gain much. Of variants that
// all failed, the last is the most widely applicable, so its reason says the most.
static void conclude(const Report *report, Finding *finding)
{
    double bar = saving_bar(report, finding, experiment_of(finding, 0)->site);
    bool gains = reaching(finding, bar, false);
    const Experiment *vague = reaching(finding, bar, true);

    if (!finding->saving || (vague && !gains)) {
        finding->saving = NULL;
        finding->verdict =
            tell_problem(vague ?: experiment_of(finding, finding->experiments->len - 1));
        return;
    }
    finding->evidence = EVIDENCE_MEASURED;
    finding->acquitted = !gains;
    finding->verdict = tell_saving(finding);
    if (finding->acquitted)
        g_clear_pointer(&finding->advice, g_free);
    else if (finding->saving->low > 0)
        finding->doubtful = false;
}

void saving_attach(Report *report, const ReportOptions *options)
{
    const Profile *profile = report->profile;

    if (options->thread || report->event == NO_ID ||
        profile_event(profile, report->event)->kind != EVENT_TIME)
        return;
    for (guint i = 0; i < profile->experiments->len; i++) {
        const Experiment *experiment = &g_array_index(profile->experiments, Experiment, i);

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
