// The warnings that follow from the analysis.
#include "analysis/blame/blame.h"
#include "base/units.h"

#include <math.h>

#define MOSTLY_WAITING 0.5 // CPU time over wall time
#define LEAST_WALL_NS 2e8
#define MUCH_UNTRACED 0.2

G_GNUC_PRINTF(2, 3)
static void warn(Report *report, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_ptr_array_add(report->warnings, g_strdup_vprintf(format, args));
    va_end(args);
}

static void warn_of_few_samples(Report *report)
{
    if (!report_counts_samples(report) || report->samples >= REPORT_FEW_SAMPLES)
        return;
    if (!report->samples && !report->profile->run.finished)
        warn(report, "There are no samples: the recording ends before the first.");
    else if (!report->samples && report->profile->run.origin == ORIGIN_PERF_DATA)
        warn(report, "There are no samples: perf recorded none.");
    else if (!report->samples)
        warn(report, "There are no samples: the program used too little CPU time to be profiled.");
    else
        warn(report,
             "Only %s sample%s: shares can be off by %.0f points. Profile a longer run, or sample "
             "faster with -F.",
             units_count(report->samples).text, report->samples == 1 ? "" : "s",
             100 / sqrt((double)report->samples));
}

static void warn_of_waiting(Report *report)
{
    double cpu_ns = (double)report->profile->run.cpu_ns;
    double wall_ns = (double)report->profile->run.wall_ns;

    for (guint i = 0; i < report->profile->windows->len; i++)
        wall_ns -= (double)profile_window(report->profile, i)->pause_ns;
    if (report->profile->run.origin == ORIGIN_RECORDING && report->profile->run.finished &&
        cpu_ns > 0 && wall_ns > LEAST_WALL_NS && cpu_ns < MOSTLY_WAITING * wall_ns)
        warn(report,
             "The program mostly waited, for input, a timer or a free CPU: it ran for %s of %s. "
             "Time spent waiting is not in "
             "this report.",
             units_duration(cpu_ns).text, units_duration(wall_ns).text);
}

void analysis_warn(Analysis *analysis)
{
    Report *report = analysis->report;

    for (guint i = 0; i < analysis->profile->warnings->len; i++)
        warn(report, "%s", (const char *)analysis->profile->warnings->pdata[i]);
    warn_of_few_samples(report);
    warn_of_waiting(report);
    if (report->windows && analysis->event == EVENT_TIME && report->untraced_share > MUCH_UNTRACED)
        warn(report, "%s of the samples are in code that no window ran; its blame is inferred.",
             units_percent(report->untraced_share).text);
}
