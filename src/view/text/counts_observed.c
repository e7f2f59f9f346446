// The comparison with `perf stat` in the text report.
#include "report/reconcile.h"
#include "view/text/counts.h"
#include "view/words.h"

#include <math.h>

enum { FIGURE_COLUMNS = 28, TEXT_COLUMN = FIGURE_COLUMNS + 2 };

static char *format_signed(double amount)
{
    return g_strconcat(round(amount) < 0 ? "-" : "",
                       units_count((uint64_t)fmin(round(fabs(amount)), 0x1p63)).text, NULL);
}

static void add_line(Page *page, double low, double high, const char *label, const char *text)
{
    g_autofree char *from = format_signed(low), *to = format_signed(high);
    g_autofree char *range = low == high ? g_strdup(from) : g_strconcat(from, " to ", to, NULL);

    page_add(page, STYLE_PLAIN, "%*s  ", FIGURE_COLUMNS, range);
    page_paragraph(page, TEXT_COLUMN, "%s%s", label, text);
}

static void add_sources(Page *page, const Reconciled *at)
{
    bool any_unsized = false;

    for (guint i = 0; i < at->sources->len; i++) {
        const Source *source = &g_array_index(at->sources, Source, i);

        any_unsized |= source->basis == BASIS_UNSIZED;
        if (source->basis != BASIS_UNSIZED)
            add_line(page, source->low, source->high,
                     source->basis == BASIS_MEASURED ? "measured: " : "estimate: ", source->text);
    }
    add_line(page, at->remainder_low, at->remainder_high, "remainder",
             any_unsized ? ", which holds:" : "");
    for (guint i = 0; i < at->sources->len; i++) {
        const Source *source = &g_array_index(at->sources, Source, i);

        if (source->basis == BASIS_UNSIZED) {
            page_add(page, STYLE_FAINT, "%*s- ", TEXT_COLUMN, "");
            page_paragraph(page, TEXT_COLUMN + 2, "%s", source->text);
        }
    }
}

static void add_compared(Page *page, const Reconciled *at)
{
    double observed = at->observation->value;

    page_newline(page);
    page_line(page, STYLE_STRONG, "%s (%s)", at->observation->event, at->meaning);
    add_line(page, observed, observed, "observed by perf stat", "");
    add_line(page, (double)at->exact, (double)at->exact, "exact, in user mode", "");
    add_line(page, at->difference, at->difference, "difference",
             at->difference != 0 ? ", made up of:" : "");
    if (at->difference == 0)
        return;
    add_sources(page, at);
    if (at->command)
        page_line(page, STYLE_PLAIN, "  To confirm: %s", at->command);
}

static void add_uncompared(Page *page, const Reconciled *at)
{
    const Observation *observed = at->observation;

    if (observed->state == OBSERVED_VALUE)
        page_paragraph(page, 2, "%s = %s: %s", observed->event,
                       units_count((uint64_t)fmin(round(observed->value), 0x1p63)).text,
                       at->problem);
    else
        page_paragraph(page, 2, "%s: %s", observed->event, at->problem);
}

void counts_add_observed(Page *page, const View *view)
{
    const GPtrArray *all = view->report->counted->reconciled;
    bool titled = false;

    for (guint i = 0; i < all->len; i++)
        if (!((const Reconciled *)all->pdata[i])->problem)
            add_compared(page, all->pdata[i]);
    for (guint i = 0; i < all->len; i++) {
        if (!((const Reconciled *)all->pdata[i])->problem)
            continue;
        if (!titled) {
            page_newline(page);
            page_line(page, STYLE_STRONG, "Not compared");
        }
        titled = true;
        add_uncompared(page, all->pdata[i]);
    }
}
