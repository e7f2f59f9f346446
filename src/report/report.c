#include "report/report.h"

#include "report/counted.h"
#include "report/hotspot.h"
#include "report/shares.h"
#include "report/type_layout.h"

Finding *finding_new(Cause cause)
{
    Finding *finding = g_new(Finding, 1);

    *finding = (Finding){
        .cause = cause,
        .culprits = shares_new(),
        .landed_on = shares_new(),
        .related = g_array_new(false, false, sizeof(Related)),
        .callers = shares_new(),
        .experiments = g_ptr_array_new(),
    };
    return finding;
}

static void finding_free(gpointer data)
{
    Finding *finding = data;

    g_array_unref(finding->culprits);
    g_array_unref(finding->landed_on);
    g_array_unref(finding->related);
    g_array_unref(finding->callers);
    g_free(finding->kernel);
    g_free(finding->explanation);
    g_free(finding->advice);
    g_ptr_array_unref(finding->experiments);
    g_free(finding->verdict);
    g_free(finding);
}

Report *report_new(const Profile *profile)
{
    Report *report = g_new(Report, 1);

    *report = (Report){
        .profile = profile,
        .event_kind = EVENT_TIME,
        .tallies = g_ptr_array_new(),
        .data_names = data_names_new(profile->sites->len),
        .hotspots = g_ptr_array_new_with_free_func((GDestroyNotify)hotspot_free),
        .layouts = g_ptr_array_new_with_free_func((GDestroyNotify)type_layout_free),
        .findings = g_ptr_array_new_with_free_func(finding_free),
        .instructions = g_array_new(false, false, sizeof(Blamed)),
        .flows = g_array_new(false, false, sizeof(Flow)),
        .objects = g_array_new(false, false, sizeof(ObjectTotal)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .instruction_of_site = g_new(uint32_t, profile->sites->len),
    };
    for (SiteId site = 0; site < profile->sites->len; site++)
        report->instruction_of_site[site] = NO_ID;
    return report;
}

void report_free(Report *report)
{
    g_ptr_array_unref(report->tallies);
    g_clear_pointer(&report->own_code, own_code_free);
    data_names_free(report->data_names);
    g_ptr_array_unref(report->hotspots);
    g_ptr_array_unref(report->layouts);
    g_ptr_array_unref(report->findings);
    g_array_unref(report->instructions);
    g_array_unref(report->flows);
    g_array_unref(report->objects);
    g_ptr_array_unref(report->warnings);
    g_clear_pointer(&report->counted, counted_free);
    g_free(report->instruction_of_site);
    g_free(report);
}

const Blamed *report_blamed(const Report *report, SiteId site)
{
    uint32_t index = report->instruction_of_site[site];

    return index == NO_ID ? NULL : &g_array_index(report->instructions, Blamed, index);
}

bool report_counts_samples(const Report *report)
{
    return report->event != NO_ID &&
           !profile_event(report->profile, report->event)->samples_unknown;
}

const char *evidence_id(Evidence evidence)
{
    static const char *const ids[] = { "inferred", "traced", "measured" };

    return ids[evidence];
}
