#include "analysis/explain/measured.h"

#include "analysis/explain/explain.h"
#include "analysis/explain/verdict.h"
#include "base/units.h"
#include "flow/loops.h"
#include "report/shares.h"

// No experiment resolves less than this.
#define LEAST_MOVED 0.005
// A fix of a rightly blamed instruction nearly always saves over half of its share.
#define MOST_WEIGHT_FOR_SAVING 2

// What a gain shows the cause to be, for the remedies that are tried whatever the cause seemed.
static const Cause cause_shown[REMEDY_COUNT] = {
    [REMEDY_LOAD_HITS] = CAUSE_CACHE_MISS,     [REMEDY_STORE_HITS] = CAUSE_CACHE_MISS,
    [REMEDY_PREFETCHED] = CAUSE_CACHE_MISS,    [REMEDY_EARLIER_PREFETCH] = CAUSE_CACHE_MISS,
    [REMEDY_LINE_HITS] = CAUSE_CACHE_MISS,     [REMEDY_LINE_PREFETCHED] = CAUSE_CACHE_MISS,
    [REMEDY_UNLOCKED] = CAUSE_ATOMIC,          [REMEDY_BRANCH_PREDICTED] = CAUSE_BRANCH_MISS,
    [REMEDY_JUMP_TRAINED] = CAUSE_BRANCH_MISS,
};

static Finding *finding_at(const Report *report, guint index)
{
    return report->findings->pdata[index];
}

// Where two ranges overlap, the experiments do not say which saves more, and the blame decides.
static double saved_by(const Finding *finding)
{
    return CLAMP(finding->share, finding->saving->low, finding->saving->high);
}

// A range that starts at zero neither acquits nor shows a saving.
static bool is_confirmed(const Finding *finding)
{
    return finding->saving && !finding->acquitted && finding->saving->low > 0;
}

static bool in_one_loop(const Profile *profile, const Loops *loops, SiteId one, SiteId other)
{
    const Site *sites[] = { profile_site(profile, one), profile_site(profile, other) };

    if (loops->of_site[one] == NO_ID && loops->of_site[other] == NO_ID)
        return sites[0]->function != NO_ID && sites[0]->function == sites[1]->function;
    return loops_hold(loops, loops->of_site[one], other) ||
           loops_hold(loops, loops->of_site[other], one);
}

static bool comes_before(const Profile *profile, SiteId one, SiteId other)
{
    const Site *first = profile_site(profile, one), *second = profile_site(profile, other);

    return first->object != second->object ? first->object < second->object
                                           : first->elf_addr < second->elf_addr;
}

// An instruction that had neither samples nor blame is added in its place.
static Blamed *blamed_at(Report *report, SiteId site)
{
    GArray *all = report->instructions;

    if (report->instruction_of_site[site] == NO_ID) {
        guint at = all->len;

        while (at && comes_before(report->profile, site, g_array_index(all, Blamed, at - 1).site))
            report->instruction_of_site[g_array_index(all, Blamed, --at).site]++;
        g_array_insert_vals(all, at, &(Blamed){ .site = site, .finding = NO_ID }, 1);
        report->instruction_of_site[site] = at;
    }
    return &g_array_index(all, Blamed, report->instruction_of_site[site]);
}

static void scale_shares(GArray *shares, double factor)
{
    for (guint i = 0; i < shares->len; i++)
        g_array_index(shares, SiteShare, i).share *= factor;
}

static void give_flow(Report *report, Flow flow, Finding *taker)
{
    flow.culprit = finding_culprit(taker);
    flow.cause = taker->cause;
    flow.evidence = EVIDENCE_MEASURED;
    g_array_append_val(report->flows, flow);
    blamed_at(report, flow.culprit)->share += flow.share;
    blamed_at(report, flow.culprit)->cause = flow.cause;
    taker->share += flow.share;
    shares_add(taker->culprits, flow.culprit, flow.share);
    shares_add(taker->landed_on, flow.landed, flow.share);
}

// Moves the same part of each of the giver's flows. The findings are still in their first order.
static void move_blame(Report *report, guint giver_index, guint taker_index, double share)
{
    Finding *giver = finding_at(report, giver_index), *taker = finding_at(report, taker_index);
    double part = share / giver->share;

    blamed_at(report, finding_culprit(taker))->finding = taker_index;
    for (guint i = 0, count = report->flows->len; i < count; i++) {
        Flow *flow = &g_array_index(report->flows, Flow, i), moved = *flow;

        if (report_blamed(report, flow->culprit)->finding != giver_index)
            continue;
        moved.share *= part;
        flow->share -= moved.share;
        blamed_at(report, flow->culprit)->share -= moved.share;
        give_flow(report, moved, taker);
    }
    giver->share -= share;
    scale_shares(giver->culprits, 1 - part);
    scale_shares(giver->landed_on, 1 - part);
    shares_settle(taker->culprits);
    shares_settle(taker->landed_on);
}

// What it holds beyond the most that it could save. It keeps a little, and so remains a finding.
static double surplus_of(const Finding *finding)
{
    return finding->saving ? finding->share - MAX(finding->saving->high, LEAST_MOVED) : 0;
}

static void take_measured_cause(Finding *finding)
{
    Cause cause = cause_shown[finding->saving->remedy];

    if (!cause || cause == finding->cause || finding->cause == CAUSE_TLB_MISS)
        return;
    finding->cause = cause;
    finding->pattern = PATTERN_NONE;
    g_array_set_size(finding->related, 0);
    g_free(finding->explanation);
    g_free(finding->advice);
    finding->explanation =
        g_strdup("The samples and the model missed this cause; an experiment found it.");
    finding->advice = g_strdup(explain_usual_advice(cause));
}

// It claims only what it surely saves: the largest of several noisy figures is usually too large.
static void claim_blame(Report *report, const Loops *loops, guint index)
{
    Finding *taker = finding_at(report, index);

    if (taker->saving->low > 2 * taker->share)
        take_measured_cause(taker);
    for (guint i = 0; i < report->findings->len; i++) {
        const Finding *giver = finding_at(report, i);
        double share = MIN(taker->saving->low - taker->share, surplus_of(giver));

        if (share >= LEAST_MOVED &&
            in_one_loop(report->profile, loops, finding_culprit(giver), finding_culprit(taker)))
            move_blame(report, i, index, share);
    }
}

static void tell_change(Finding *finding, double sampled_share)
{
    g_autofree char *rest = finding->verdict;

    finding->verdict =
        g_strdup_printf(finding->share > sampled_share
                            ? "%s Before the experiments its share was %s; the rest comes from "
                              "instructions in its loop that save less than they seemed to hold."
                            : "%s Before the experiments its share was %s; the difference went to "
                              "instructions in its loop that save more than they seemed to hold.",
                        rest, units_percent(sampled_share).text);
}

static int by_saving(const void *a, const void *b, void *report)
{
    const Finding *one = finding_at(report, *(const guint *)a),
                  *other = finding_at(report, *(const guint *)b);

    return compare_shares(saved_by(one), saved_by(other))
               ?: compare_shares(one->saving->high, other->saving->high);
}

// `confirmed` holds indexes of findings. The largest saving has the first claim.
static void move_all_blame(Report *report, const GArray *confirmed)
{
    g_autoptr(Routines) routines = routines_new(report->profile);
    g_autoptr(Loops) loops = loops_find(report->profile, routines);
    g_autofree double *before = g_new(double, report->findings->len);

    for (guint i = 0; i < report->findings->len; i++)
        before[i] = finding_at(report, i)->share;
    for (guint i = 0; i < confirmed->len; i++)
        claim_blame(report, loops, g_array_index(confirmed, guint, i));
    for (guint i = 0; i < report->findings->len; i++) {
        if (finding_at(report, i)->share != before[i])
            tell_change(finding_at(report, i), before[i]);
    }
}

static int largest_first(const void *a, const void *b)
{
    return compare_shares(*(const double *)a, *(const double *)b);
}

// A saving is nearly always less than a share, so the two are not compared. The confirmed findings
// keep their places among the untested ones, and take them in the order of their savings, but
// none inherits a place far above what it saves. An acquitted one counts for no more than the
// saving that was ruled out.
static void set_ranks(Report *report, const GArray *confirmed)
{
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(double));

    for (guint i = 0; i < report->findings->len; i++) {
        Finding *finding = finding_at(report, i);
        double bar = verdict_bar(report, finding, finding_culprit(finding));

        finding->weight = finding->acquitted ? MIN(finding->share, bar) : finding->share;
        if (is_confirmed(finding))
            g_array_append_vals(places, &(double){ MAX(finding->share, finding->saving->low) }, 1);
    }
    g_array_sort(places, largest_first);
    for (guint i = 0; i < confirmed->len; i++) {
        Finding *finding = finding_at(report, g_array_index(confirmed, guint, i));

        finding->weight =
            MIN(g_array_index(places, double, i), MOST_WEIGHT_FOR_SAVING * saved_by(finding));
    }
}

static int by_weight(const void *a, const void *b)
{
    return compare_shares((*(Finding *const *)a)->weight, (*(Finding *const *)b)->weight);
}

static int by_flow_share(const void *a, const void *b)
{
    return compare_shares(((const Flow *)a)->share, ((const Flow *)b)->share);
}

static void reorder(Report *report)
{
    g_ptr_array_sort(report->findings, by_weight);
    g_array_sort(report->flows, by_flow_share);
    for (guint i = 0; i < report->findings->len; i++) {
        const GArray *culprits = finding_at(report, i)->culprits;

        for (guint n = 0; n < culprits->len; n++) {
            SiteId site = g_array_index(culprits, SiteShare, n).site;

            if (report_blamed(report, site))
                blamed_at(report, site)->finding = i;
        }
    }
}

void measured_correct(Report *report)
{
    g_autoptr(GArray) confirmed = g_array_new(false, false, sizeof(guint));

    for (guint i = 0; i < report->findings->len; i++) {
        if (is_confirmed(finding_at(report, i)))
            g_array_append_val(confirmed, i);
    }
    g_array_sort_with_data(confirmed, by_saving, report);
    if (confirmed->len)
        move_all_blame(report, confirmed);
    set_ranks(report, confirmed);
    reorder(report);
}
