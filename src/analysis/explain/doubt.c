#include "analysis/explain/doubt.h"

// With more than this, the model's table decided less than the rule for what is left over.
#define MOSTLY_SURPLUS 0.6
// The fitted model is within a fifth of the real speed where it explains a loop.
#define EXPLAINED_SLOWNESS 1.35

static double surplus_of(const Analysis *analysis, const Finding *finding)
{
    double surplus = 0;

    for (guint i = 0; i < finding->culprits->len; i++)
        surplus += analysis->surplus_shares[g_array_index(finding->culprits, SiteShare, i).site];
    return surplus;
}

static bool is_unexplained(const FitDoubt *fit)
{
    return fit->slowness > 0 ? fit->slowness > EXPLAINED_SLOWNESS : fit->misfits;
}

static Doubt doubt_about(const Explanation *explanation, const FitDoubt *fit)
{
    const Finding *finding = explanation->finding;
    const BlameNote *note = explanation->note;

    if (finding->cause == CAUSE_SYSCALL || finding->cause == CAUSE_PAGE_FAULT)
        return DOUBT_NONE;
    if (finding->evidence == EVIDENCE_INFERRED)
        return finding->cause == CAUSE_UNKNOWN || (note && note->runner_up != NO_ID)
                   ? DOUBT_AMBIGUOUS
                   : DOUBT_INFERRED;
    if (fit->has_rival)
        return DOUBT_RIVAL;
    if (finding->cause == CAUSE_UNKNOWN ||
        surplus_of(explanation->analysis, finding) > MOSTLY_SURPLUS * finding->share)
        return DOUBT_SURPLUS;
    if (fit->hides_other_work)
        return DOUBT_OVERLAP;
    return cause_is_cheap_work(finding->cause) && is_unexplained(fit) ? DOUBT_UNEXPLAINED
                                                                      : DOUBT_NONE;
}

void doubt_weigh(Explanation *explanation)
{
    const FitDoubt *fit = &explanation->analysis->doubts[explanation->site];
    Finding *finding = explanation->finding;

    finding->doubt = doubt_about(explanation, fit);
    if (finding->doubt == DOUBT_RIVAL) {
        finding->rival_cause = fit->rival_cause;
        explanation_relate(explanation, fit->rival, ROLE_RUNNER_UP);
    }
    if (finding->doubt == DOUBT_OVERLAP)
        explanation_relate(explanation, fit->next_limit, ROLE_NEXT_LIMIT);
}

// An inferred finding's explanation has said what else it could be.
static char *sentence_for(const Finding *finding)
{
    bool was_tested = finding->experiments->len;

    switch (finding->doubt) {
    case DOUBT_SURPLUS:
        return g_strdup("The samples show much more time here than the model predicts, so this is "
                        "the likeliest culprit nearby rather than a certain one.");
    case DOUBT_RIVAL:
        return g_strdup_printf("The samples fit another culprit about as well (%s).%s",
                               cause_title(finding->rival_cause),
                               was_tested ? "" : " --prove can tell which it is.");
    case DOUBT_UNEXPLAINED:
        return g_strdup(
            "The model does not match the samples or the speed of this code, so it may have missed "
            "a slower instruction nearby, or another thread may have shared the core.");
    case DOUBT_OVERLAP:
        return g_strdup_printf(
            "Other work runs beside it and is nearly as slow, so in the model fixing this alone "
            "saves under a third of its share.%s",
            was_tested ? "" : " --prove can measure the saving.");
    default:
        return NULL;
    }
}

void doubts_explain(Report *report)
{
    for (guint i = 0; i < report->findings->len; i++) {
        Finding *finding = report->findings->pdata[i];
        g_autofree char *sentence = sentence_for(finding);
        g_autofree char *rest = sentence ? finding->explanation : NULL;

        if (sentence)
            finding->explanation = g_strconcat(rest, " ", sentence, NULL);
    }
}
