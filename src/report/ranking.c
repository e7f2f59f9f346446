#include "report/ranking.h"

#include "report/hotspot.h"

#include <math.h>

#define MOST_RANKED 5
#define LEAST_RANKED 0.02 // the order of smaller findings is of no interest
// The standard deviation of a share in one window, as a part of it, as seen in sort and jq.
#define WINDOW_SCATTER 0.5

typedef enum { RANKED_FINDINGS, RANKED_HOTSPOTS } Ranked;

// 0 past the last.
static double share_at(const Report *report, Ranked ranked, guint index)
{
    if (ranked == RANKED_HOTSPOTS)
        return index < report->hotspots->len ? ((Hotspot *)report->hotspots->pdata[index])->share
                                             : 0;
    return index < report->findings->len ? ((Finding *)report->findings->pdata[index])->share : 0;
}

// For a hotspot, the one that explains it. NULL if there is none.
static const Finding *finding_at(const Report *report, Ranked ranked, guint index)
{
    if (ranked == RANKED_FINDINGS)
        return report->findings->pdata[index];
    const Hotspot *hotspot = report->hotspots->pdata[index];

    return hotspot_has_culprit(hotspot) ? hotspot_main_finding(report, hotspot) : NULL;
}

// Measured findings are in the order of their savings.
static bool savings_overlap(const Finding *one, const Finding *next)
{
    return one && next && one->saving && next->saving && !one->acquitted && !next->acquitted &&
           one->saving->low < next->saving->high;
}

// A share varies with the samples, and with the windows that divide them among culprits.
static bool is_close_to_next(const Report *report, Ranked ranked, guint index)
{
    double first = share_at(report, ranked, index), second = share_at(report, ranked, index + 1);
    double variance = (first + second) / (double)report->samples;

    if (index + 1 >= MOST_RANKED || second == 0)
        return false;
    const Finding *one = finding_at(report, ranked, index),
                  *next = finding_at(report, ranked, index + 1);

    if (second > first || (one && next && one->saving && next->saving))
        return first >= LEAST_RANKED && savings_overlap(one, next);
    if (report->windows &&
        (ranked == RANKED_FINDINGS || hotspot_has_culprit(report->hotspots->pdata[index])))
        variance += pow(WINDOW_SCATTER * hypot(first, second), 2) / report->windows;
    return first >= LEAST_RANKED && first - second < 2 * sqrt(variance);
}

static GPtrArray *warnings_of(const Report *report, Ranked ranked, guint shown)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) groups = g_string_new("");

    for (guint i = 0; i < report->warnings->len; i++)
        g_ptr_array_add(warnings, g_strdup(report->warnings->pdata[i]));
    if (!report_counts_samples(report) || report->samples < REPORT_FEW_SAMPLES)
        return warnings;
    for (guint first = 0, last = 0; first < MIN(shown, MOST_RANKED); first = ++last) {
        while (is_close_to_next(report, ranked, last))
            last++;
        if (last > first)
            g_string_append_printf(groups, "%s%u %s %u", groups->len ? ", and of " : "", first + 1,
                                   last == first + 1 ? "and" : "to", last + 1);
    }
    if (groups->len)
        g_ptr_array_add(warnings,
                        g_strdup_printf("The order of %s %s is within the noise.",
                                        ranked == RANKED_HOTSPOTS ? "hotspots" : "findings",
                                        groups->str));
    return warnings;
}

GPtrArray *ranking_with_warnings(const Report *report, guint shown)
{
    return warnings_of(report, RANKED_FINDINGS, shown);
}

GPtrArray *ranking_of_hotspots(const Report *report, guint shown)
{
    return warnings_of(report, RANKED_HOTSPOTS, shown);
}
