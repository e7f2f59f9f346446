#include "analysis/explain/saving.h"

#include "base/units.h"

// An instruction is acquitted if the most that any variant saves is under this part of the time
// that it seemed to hold, within these bounds. The first is what experiments can resolve, and a
// saving of the second is worth having however much more was expected.
#define FAIR_PART (1.0 / 3)
#define LEAST_BAR 0.005
#define HIGHEST_BAR 0.05
// The saving within a loop that takes so much would only repeat that of the run.
#define MOST_OF_THE_RUN 0.9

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

// The first of these that holds decides:
//
//     a result reaches the bar                           confirmed
//     one without a result leaves room for such a saving unknown
//     there is a result                                  acquitted
//     there is none                                      unknown
//
// Of remedies that all failed, the last is the most widely applicable, so its reason says the most.
SavingVerdict saving_judge(const GPtrArray *experiments, double bar, const Experiment **decisive)
{
    const Experiment *best = NULL, *vague = NULL, *last = NULL;
    bool gains = false;

    for (guint i = 0; i < experiments->len; i++) {
        last = experiments->pdata[i];
        if (last->problem && !vague && may_reach(last, bar))
            vague = last;
        if (!last->problem && (!best || last->low + last->high > best->low + best->high))
            best = last;
        gains |= !last->problem && may_reach(last, bar);
    }
    if (decisive)
        *decisive = gains ? best : vague ?: best ?: last;
    return gains ? SAVING_CONFIRMED : best && !vague ? SAVING_ACQUITTED : SAVING_UNKNOWN;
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

static char *tell_saving(const Finding *finding)
{
    const Experiment *best = finding->saving;
    GString *text = g_string_new(finding->acquitted ? "Not worth fixing. With " : "With ");

    g_string_append_printf(text, "%s, the run would take ", experiment_variant(best));
    say_range(text, best, 1);
    g_string_append(text, " less CPU time");
    if (!finding->acquitted && best->low > 0 && best->loop_share > 0 &&
        best->loop_share < MOST_OF_THE_RUN) {
        g_string_append(text, " (");
        say_range(text, best, best->loop_share);
        g_string_append(text, " of the time in its loop or function)");
    }
    for (guint i = 0; i < finding->experiments->len; i++) {
        const Experiment *other = experiment_of(finding, i);

        if (!other->problem && other->remedy != best->remedy) {
            g_string_append_printf(text, "; with %s, ", experiment_variant(other));
            say_range(text, other, 1);
        }
    }
    return g_string_free(g_string_append_c(text, '.'), false);
}

static char *tell_problem(const Finding *finding, const Experiment *failed)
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
            units_percent(finding->share).text);
    return g_string_free(text, false);
}

static void conclude(const Report *report, Finding *finding)
{
    const Experiment *decisive = NULL;
    double bar = saving_bar(report, finding, experiment_of(finding, 0)->site);
    SavingVerdict verdict = saving_judge(finding->experiments, bar, &decisive);

    if (verdict == SAVING_UNKNOWN) {
        finding->verdict = tell_problem(finding, decisive);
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
