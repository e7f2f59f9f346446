// Words a hotspot: by its culprit where it has one, and otherwise by where its time goes.
#include "analysis/hotspots/activity.h"
#include "analysis/hotspots/charge.h"
#include "analysis/hotspots/hotspots.h"
#include "base/units.h"

enum { MOST_NAMED = 4 };

#define LEAST_NAMED_PART 0.05 // of the hotspot
#define NEARLY_ALL 0.9

G_GNUC_PRINTF(2, 3)
static void say(GString *text, const char *format, ...)
{
    va_list args;

    if (text->len)
        g_string_append_c(text, ' ');
    va_start(args, format);
    g_string_append_vprintf(text, format, args);
    va_end(args);
}

static const FunctionShare *function_in(const GArray *functions, guint index)
{
    return &g_array_index(functions, FunctionShare, index);
}

// "malloc() (14%), free() (9%)"
static char *list_functions(const Report *report, const Hotspot *hotspot, const GArray *functions)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < MIN(functions->len, MOST_NAMED); i++) {
        const FunctionShare *function = function_in(functions, i);
        g_autofree char *label = function_share_label(report->profile, function);

        if (!i || function->share >= LEAST_NAMED_PART * hotspot->share)
            g_string_append_printf(list, "%s%s (%s)", i ? ", " : "", label,
                                   units_percent(function->share).text);
    }
    return g_string_free(list, false);
}

// Whether the library functions that the own code calls do the work themselves.
static bool callees_are_workers(const Hotspot *hotspot)
{
    double share = 0;

    for (guint w = 0; w < MIN(hotspot->workers->len, MOST_NAMED); w++)
        for (guint c = 0; c < MIN(hotspot->callees->len, MOST_NAMED); c++)
            if (function_in(hotspot->workers, w)->name == function_in(hotspot->callees, c)->name)
                share += function_in(hotspot->workers, w)->share;
    return share >= NEARLY_ALL * hotspot_library_share(hotspot);
}

static void say_library_calls(GString *text, const Report *report, const Hotspot *hotspot)
{
    if (hotspot->kind == HOTSPOT_LIBRARY || hotspot_library_share(hotspot) < hotspot->share / 2)
        return;
    g_autofree char *workers = list_functions(report, hotspot, hotspot->workers);
    g_autofree char *callees = list_functions(report, hotspot, hotspot->callees);

    if (!hotspot->callees->len)
        say(text, "The time is in %s.", workers);
    else if (callees_are_workers(hotspot))
        say(text, "The time is in its calls to %s.", callees);
    else
        say(text, "The time is in its calls to %s; inside them it is in %s.", callees, workers);
}

static void say_spread(GString *text, const Hotspot *hotspot)
{
    say(text, "No one instruction is to blame: the largest of %s has %s.",
        units_count(hotspot->parts->len).text, units_percent(hotspot_part(hotspot, 0)->share).text);
}

static GString *say_lock(GString *text, const Hotspot *hotspot)
{
    double in_kernel = hotspot->causes[CAUSE_SYSCALL];

    say(text, "Several threads take %s%s, so its cache line moves between their cores.",
        hotspot->lock_variable ? "the lock in " : "this lock",
        hotspot->lock_variable ? hotspot->lock_variable : "");
    if (in_kernel >= LEAST_NAMED_PART * hotspot->share)
        say(text, "The kernel spends %s on putting them to sleep and waking them.",
            units_percent(in_kernel).text);
    say(text, "The time that they sleep is not CPU time, and is not counted.");
    return text;
}

static void say_equal_lines(GString *text, const Report *report, const Hotspot *hotspot)
{
    LineRange lines =
        charge_equal_lines(report->profile, code_level_line(report->profile, hotspot->level));

    if (lines.last > lines.first)
        say(text, "Lines %u to %u are the same, and count as one.", lines.first, lines.last);
}

static char *explanation_of(const Report *report, const Hotspot *hotspot)
{
    GString *text = g_string_new(NULL);

    if (hotspot->kind == HOTSPOT_ACTIVITY)
        say(text, "%s", activity_explanation(hotspot->activity));
    if (hotspot->kind == HOTSPOT_LINE)
        say_equal_lines(text, report, hotspot);
    if (hotspot->lock_lines->len)
        return g_string_free(say_lock(text, hotspot), false);
    if (hotspot_has_culprit(hotspot))
        say(text, "%s", hotspot_main_finding(report, hotspot)->explanation);
    if (hotspot_part(hotspot, 0)->share < NEARLY_ALL * hotspot->share)
        say_library_calls(text, report, hotspot);
    if (!hotspot_has_culprit(hotspot))
        say_spread(text, hotspot);
    return g_string_free(text, false);
}

// The largest finding that has the hotspot's main cause, or else the largest of all.
static const Finding *typical_finding(const Report *report, const Hotspot *hotspot)
{
    for (guint i = 0; i < hotspot->parts->len; i++) {
        const Finding *finding = report->findings->pdata[hotspot_part(hotspot, i)->finding];

        if (finding->cause == hotspot->cause)
            return finding;
    }
    return hotspot_main_finding(report, hotspot);
}

// Advice on how to change a library's instructions is of no use to its caller.
static char *advice_of(const Report *report, const Hotspot *hotspot)
{
    bool is_kernel_time = hotspot->cause == CAUSE_SYSCALL || hotspot->cause == CAUSE_PAGE_FAULT;

    if (hotspot->kind == HOTSPOT_ACTIVITY)
        return g_strdup(activity_advice(hotspot->activity));
    if (hotspot->lock_lines->len)
        return g_strdup("Take the lock less often, or split the data among several locks.");
    if (hotspot_has_culprit(hotspot))
        return g_strdup(hotspot_main_finding(report, hotspot)->advice);
    if (hotspot->kind == HOTSPOT_FUNCTION && !hotspot_is_library_call(hotspot))
        return g_strdup("Build with -g to see its lines, or read its code with `unskid annotate`.");
    if (hotspot_is_library_call(hotspot) && !is_kernel_time) {
        g_autofree char *callee =
            function_share_label(report->profile, function_in(hotspot->callees, 0));

        return g_strdup_printf("Call %s less often, or use something cheaper in its place.",
                               callee);
    }
    return g_strdup(typical_finding(report, hotspot)->advice);
}

static Evidence evidence_of(const Report *report, const Hotspot *hotspot)
{
    double inferred = 0;

    if (hotspot_has_culprit(hotspot))
        return hotspot_main_finding(report, hotspot)->evidence;
    for (guint i = 0; i < hotspot->parts->len; i++) {
        const Finding *finding = report->findings->pdata[hotspot_part(hotspot, i)->finding];

        inferred += finding->evidence == EVIDENCE_INFERRED ? hotspot_part(hotspot, i)->share : 0;
    }
    return inferred > hotspot->share / 2 ? EVIDENCE_INFERRED : EVIDENCE_TRACED;
}

void hotspots_describe(Report *report)
{
    for (guint i = 0; i < report->hotspots->len; i++) {
        Hotspot *hotspot = report->hotspots->pdata[i];

        if (hotspot_has_culprit(hotspot)) {
            hotspot->data = report->data_names->of_site[hotspot_part(hotspot, 0)->culprit];
            if (hotspot->pattern == PATTERN_NONE)
                hotspot->pattern = hotspot_main_finding(report, hotspot)->pattern;
        }
        hotspot->evidence = evidence_of(report, hotspot);
        hotspot->explanation = explanation_of(report, hotspot);
        hotspot->advice = advice_of(report, hotspot);
    }
}
