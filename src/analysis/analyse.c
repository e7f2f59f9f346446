#include "analysis/analyse.h"

#include "analysis/blame/blame.h"
#include "analysis/counts/counts.h"
#include "analysis/data/addresses.h"
#include "analysis/data/data.h"
#include "analysis/explain/doubt.h"
#include "analysis/explain/measured.h"
#include "analysis/explain/saving.h"
#include "analysis/hotspots/hotspots.h"
#include "analysis/layout/layout.h"
#include "analysis/patterns/patterns.h"
#include "analysis/state/selection.h"
#include "report/shares.h"

static Analysis analysis_new(Report *report, const ReportOptions *options)
{
    const Profile *profile = report->profile;
    InsnTable *insns = insn_table_new(profile);
    guint site_count = profile->sites->len;

    return (Analysis){
        .report = report,
        .profile = profile,
        .options = options,
        .event = report->event_kind,
        .insns = insns,
        .footprints = footprints_new(site_count),
        .starts = starts_new(),
        .facts = facts_new(site_count),
        .doubts = g_new0(FitDoubt, site_count),
        .crowding = g_new0(Crowding, site_count),
        .corrections = g_new0(Correction, site_count),
        .callers = callers_new(insns),
        .addresses = addresses_new(report, insns),
        .attribution = attribution_new(),
        .raw_shares = g_new0(double, site_count),
        .surplus_shares = g_new0(double, site_count),
        .syscalls = g_new0(Vote, site_count),
    };
}

static void analysis_clear(Analysis *analysis)
{
    attribution_clear(&analysis->attribution);
    callers_free(analysis->callers);
    addresses_free(analysis->addresses);
    facts_free(analysis->facts);
    footprints_free(analysis->footprints);
    g_array_unref(analysis->starts);
    insn_table_free(analysis->insns);
    g_free(analysis->corrections);
    g_free(analysis->doubts);
    g_free(analysis->crowding);
    g_free(analysis->raw_shares);
    g_free(analysis->surplus_shares);
    g_free(analysis->syscalls);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Analysis, analysis_clear)

static int by_share(const void *a, const void *b)
{
    return compare_shares(((const ObjectTotal *)a)->share, ((const ObjectTotal *)b)->share);
}

static void total_objects(Report *report)
{
    const Profile *profile = report->profile;
    g_autofree ObjectTotal *totals = g_new0(ObjectTotal, profile->objects->len);

    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        ObjectId object = profile_site(profile, tally->sample.site)->object;

        totals[object].object = object;
        totals[object].samples += tally->count;
        totals[object].share += tally->weight > 0 ? tally->weight / report->weight : 0;
    }
    for (ObjectId object = 0; object < profile->objects->len; object++)
        if (totals[object].samples || totals[object].share > 0)
            g_array_append_val(report->objects, totals[object]);
    g_array_sort(report->objects, by_share);
}

static bool assign_blame(Report *report, const ReportOptions *options, Patterns **patterns,
                         GError **error)
{
    g_auto(Analysis) analysis = analysis_new(report, options);

    data_name_sites(&analysis);
    if (!analysis_model_windows(&analysis, error))
        return false;
    callers_add_samples(analysis.callers, report->tallies);
    data_name_by_address(&analysis);
    analysis_attribute(&analysis);
    analysis_group(&analysis);
    data_describe_shapes(&analysis);
    *patterns = patterns_find(&analysis);
    saving_attach(report, options);
    measured_correct(report);
    doubts_explain(report);
    hotspots_gather(&analysis);
    layouts_find(&analysis);
    analysis_warn(&analysis);
    return true;
}

Report *analyse_profile(const Profile *profile, const ReportOptions *options, GError **error)
{
    g_autoptr(Report) report = report_new(profile);
    g_autoptr(Patterns) patterns = NULL;

    report->own_code = own_code_new(profile, options->own);
    if (!selection_apply(report, options, error) ||
        !assign_blame(report, options, &patterns, error))
        return NULL;
    total_objects(report);
    report->counted = counts_analyse(report, options);
    hotspots_describe(report);
    patterns_mark_hotspots(patterns, report);
    layouts_advise(report);
    return g_steal_pointer(&report);
}
