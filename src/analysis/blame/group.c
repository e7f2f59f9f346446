// Adds the flows up by instruction, and gathers the copies of an instruction into one finding.
#include "analysis/blame/blame.h"
#include "analysis/blame/copies.h"
#include "analysis/explain/explain.h"
#include "report/shares.h"

typedef struct {
    double by_cause[CAUSE_COUNT];
    double inferred;
} Totals;

static int by_ends(const void *a, const void *b)
{
    const Flow *one = a, *other = b;

    return compare_ids(one->culprit, other->culprit) ?: compare_ids(one->landed, other->landed)
           ?: compare_ids(one->cause, other->cause) ?: compare_ids(one->kind, other->kind)
           ?: compare_ids(one->evidence, other->evidence);
}

// Leaves the report's flows in order of their culprits.
static void merge_flows(GArray *flows, GArray *merged)
{
    g_array_sort(flows, by_ends);
    for (guint i = 0; i < flows->len; i++) {
        Flow *flow = &g_array_index(flows, Flow, i);
        Flow *last = merged->len ? &g_array_index(merged, Flow, merged->len - 1) : NULL;

        if (last && by_ends(last, flow) == 0)
            last->share += flow->share;
        else
            g_array_append_vals(merged, flow, 1);
    }
}

static Blamed *blamed_of(Report *report, SiteId site)
{
    if (report->instruction_of_site[site] == NO_ID) {
        report->instruction_of_site[site] = report->instructions->len;
        g_array_append_vals(report->instructions, &(Blamed){ .site = site, .finding = NO_ID }, 1);
    }
    return &g_array_index(report->instructions, Blamed, report->instruction_of_site[site]);
}

static void total_instructions(Report *report)
{
    double by_cause[CAUSE_COUNT] = { 0 }, attributed = 0;

    for (guint i = 0; i < report->tallies->len && report->weight > 0; i++) {
        const Tally *tally = report->tallies->pdata[i];

        blamed_of(report, tally->sample.site)->raw_share += tally->weight / report->weight;
    }
    for (guint i = 0; i < report->flows->len; i++) {
        const Flow *flow = &g_array_index(report->flows, Flow, i);
        Blamed *blamed = blamed_of(report, flow->culprit);

        if (blamed->share == 0)
            memset(by_cause, 0, sizeof by_cause);
        by_cause[flow->cause] += flow->share;
        blamed->share += flow->share;
        blamed->cause = cause_largest(by_cause);
        attributed += flow->share;
    }
    for (guint i = 0; i < report->profile->counts->len; i++)
        blamed_of(report, g_array_index(report->profile->counts, Count, i).site);
    // Rounding must not pass for time that nobody answers for.
    report->unattributed_share = report->weight > 0 && 1 - attributed > 1e-9 ? 1 - attributed : 0;
}

static int by_address(const void *a, const void *b, void *profile)
{
    const Site *one = profile_site(profile, ((const Blamed *)a)->site);
    const Site *other = profile_site(profile, ((const Blamed *)b)->site);

    return one->object != other->object ? compare_ids(one->object, other->object)
                                        : compare_ids(one->elf_addr, other->elf_addr);
}

static void sort_instructions(Report *report)
{
    g_array_sort_with_data(report->instructions, by_address, (gpointer)report->profile);
    for (guint i = 0; i < report->instructions->len; i++)
        report->instruction_of_site[g_array_index(report->instructions, Blamed, i).site] = i;
}

static void number_findings(Report *report)
{
    for (guint i = 0; i < report->findings->len; i++) {
        Finding *finding = report->findings->pdata[i];

        shares_settle(finding->culprits);
        for (guint n = 0; n < finding->culprits->len; n++)
            blamed_of(report, g_array_index(finding->culprits, SiteShare, n).site)->finding = i;
    }
}

static void complete_findings(Analysis *analysis)
{
    Report *report = analysis->report;
    g_autofree Totals *totals = g_new0(Totals, report->findings->len);

    for (guint i = 0; i < report->flows->len; i++) {
        const Flow *flow = &g_array_index(report->flows, Flow, i);
        uint32_t index = report_blamed(report, flow->culprit)->finding;

        shares_add(((Finding *)report->findings->pdata[index])->landed_on, flow->landed,
                   flow->share);
        totals[index].by_cause[flow->cause] += flow->share;
        totals[index].inferred += flow->evidence == EVIDENCE_INFERRED ? flow->share : 0;
    }
    for (guint i = 0; i < report->findings->len; i++) {
        Finding *finding = report->findings->pdata[i];

        finding->evidence =
            totals[i].inferred > finding->share / 2 ? EVIDENCE_INFERRED : EVIDENCE_TRACED;
        finding->data = report->data_names->of_site[finding_culprit(finding)];
        shares_settle(finding->landed_on);
        callers_find(analysis->callers, finding_culprit(finding), finding->callers);
        finding->cause = report_blamed(report, finding_culprit(finding))->cause;
        explain_finding(analysis, totals[i].by_cause, finding);
    }
}

static int by_flow_share(const void *a, const void *b)
{
    return compare_shares(((const Flow *)a)->share, ((const Flow *)b)->share);
}

void analysis_group(Analysis *analysis)
{
    Report *report = analysis->report;

    merge_flows(analysis->attribution.flows, report->flows);
    total_instructions(report);
    sort_instructions(report);
    copies_gather(analysis);
    number_findings(report);
    complete_findings(analysis);
    g_array_sort(report->flows, by_flow_share);
}
