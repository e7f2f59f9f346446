#include "view/counts.h"

#include "view/words.h"

#include <math.h>

#define TIMED_SHARE 0.005 // below it, there are too few samples for a time

double counts_heat(const Report *report, double share, const Work *work)
{
    if (!report_only_counts(report))
        return share;
    return (double)work->of[WORK_INSTRUCTIONS] /
           (double)MAX(report->counted->total.of[WORK_INSTRUCTIONS], 1);
}

double counts_site_heat(const Report *report, const Blamed *blamed)
{
    return report->counted
               ? counts_heat(report, blamed->share, &report->counted->of_site[blamed->site])
               : blamed->share;
}

char *counts_describe_site(const Report *report, const Blamed *blamed)
{
    if (!report->counted || !blamed)
        return NULL;
    const uint64_t *of = report->counted->of_site[blamed->site].of;
    TimeText time = counts_time(report->counted, blamed->share, of[WORK_INSTRUCTIONS]);
    GString *text = g_string_new(NULL);

    if (*time.text && blamed->share >= TIMED_SHARE)
        g_string_append_printf(text, "%s each", time.text);
    if (of[WORK_CONDITIONALS])
        g_string_append_printf(text, "%s%s taken", text->len ? ", " : "",
                               units_count(of[WORK_TAKEN]).text);
    if (of[WORK_FAULTS] && counted_knows(report, WORK_FAULTS))
        g_string_append_printf(text, "%s%s page fault%s", text->len ? ", " : "",
                               units_count(of[WORK_FAULTS]).text, words_plural(of[WORK_FAULTS]));
    return g_string_free(text, !text->len);
}

// Three digits, and no exponent.
Quantity counts_figure(double number)
{
    Quantity result = units_count((uint64_t)fmin(round(number), 0x1p63));

    if (number < 100 && fabs(number - round(number)) > 1e-3)
        g_snprintf(result.text, sizeof result.text, "%.*f", number < 10 ? 2 : 1, number);
    return result;
}

TimeText counts_time(const Counted *counted, double share, uint64_t executions)
{
    double ns = counted_each(counted->ns, share, executions);
    double cycles = counted_each(counted->cycles, share, executions);
    TimeText time = { "" };

    if (isfinite(ns) && isfinite(cycles))
        g_snprintf(time.text, sizeof time.text, "%s ns (%s cycles)", counts_figure(ns).text,
                   counts_figure(cycles).text);
    else if (isfinite(ns) || isfinite(cycles))
        g_snprintf(time.text, sizeof time.text, "%s %s",
                   counts_figure(isfinite(ns) ? ns : cycles).text, isfinite(ns) ? "ns" : "cycles");
    return time;
}

char *counts_describe_finding(const Report *report, const Finding *finding)
{
    uint64_t executions = 0;

    for (guint i = 0; report->counted && i < finding->culprits->len; i++)
        executions += report->counted->of_site[g_array_index(finding->culprits, SiteShare, i).site]
                          .of[WORK_INSTRUCTIONS];
    if (!executions)
        return NULL;
    TimeText time = counts_time(report->counted, finding->share, executions);
    return g_strdup_printf("Counted: %s execution%s%s%s%s.", units_count(executions).text,
                           words_plural(executions), *time.text ? ", at " : "", time.text,
                           *time.text ? " each" : "");
}

char *counts_touched_label(const Touched *touched)
{
    static const char *const kinds[] = {
        [REGION_ANONYMOUS] = "anonymous memory",
        [REGION_HEAP] = "heap",
        [REGION_STACK] = "stack",
        [REGION_FILE] = "a file",
        [REGION_VARIABLE] = "a global",
    };

    if (touched->name && touched->kind == REGION_FILE)
        return g_strconcat("data of ", place_base_name(touched->name), NULL);
    return g_strdup(touched->name && touched->kind == REGION_VARIABLE ? touched->name
                                                                      : kinds[touched->kind]);
}

char *counts_ledger_label(const View *view, const LedgerRow *row)
{
    static const char *const names[PART_COUNT] = { "rest of the program", "libraries", "start-up",
                                                   "exit" };

    if (row->loop == NO_ID)
        return g_strdup(names[row->part]);
    g_autofree char *place =
        view_loop_label(view, loops_get(view->report->counted->loops, row->loop));
    return g_strconcat("loop in ", place, NULL);
}
