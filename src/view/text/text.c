// The text report: a heading, the leading hotspots or findings, and what they leave out.
#include "view/text/text.h"

#include "base/units.h"
#include "report/ranking.h"
#include "view/text/counts.h"
#include "view/tree.h"
#include "view/words.h"

#define DEFAULT_TOP 8
#define LEAST_DEFAULT_SHARE 0.01
#define MOST_CAUSES 5
#define FLAT_REST_SHARE 0.1

void text_add_heading(Page *page, const Report *report)
{
    g_autofree char *summary = words_summary(report);

    page_add(page, STYLE_STRONG, "%s: ", words_title(report->profile));
    page_paragraph(page, 0, "%s", summary);
}

void text_add_warnings(Page *page, const GPtrArray *warnings)
{
    if (warnings->len)
        page_newline(page);
    for (guint i = 0; i < warnings->len; i++) {
        page_add(page, STYLE_WARNING, "Warning: ");
        page_paragraph(page, 2, "%s", (const char *)warnings->pdata[i]);
    }
}

// Without --top, small findings are left out unless there is nothing larger to show.
static bool is_worth_showing(const View *view, const Finding *finding, guint shown)
{
    if (view->options.top || !shown || finding->requested)
        return true;
    return shown < DEFAULT_TOP && (view->options.function || finding->share >= LEAST_DEFAULT_SHARE);
}

static void add_rest(Page *page, const View *view, guint shown, double shown_share)
{
    const Report *report = view->report;
    guint others = report->findings->len - shown;
    double others_share = MAX(1 - report->unattributed_share - shown_share, G_MINDOUBLE);
    g_autoptr(GString) text = g_string_new(NULL);

    if (others)
        g_string_append_printf(text, "%s other finding%s hold%s %s%s. ", units_count(others).text,
                               words_plural(others), others == 1 ? "s" : "",
                               units_percent(others_share).text,
                               view->options.function ? "" : " (--top N shows more)");
    if (report->unattributed_share > 0)
        g_string_append_printf(text, "%s of the samples could not be attributed.",
                               units_percent(report->unattributed_share).text);
    if (text->len) {
        page_newline(page);
        page_paragraph(page, 0, "%s", text->str);
    }
}

// In a flat profile, the causes say more than any one finding.
static void add_causes(Page *page, const View *view)
{
    g_autoptr(GArray) rows = view_rollup(view, ROLLUP_CAUSE);
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < MIN(rows->len, MOST_CAUSES); i++) {
        const RollupRow *row = &g_array_index(rows, RollupRow, i);

        if (row->share >= LEAST_DEFAULT_SHARE)
            g_string_append_printf(text, "%s%s %s", i ? ", " : "", cause_title((Cause)row->key),
                                   units_percent(row->share).text);
    }
    if (text->len)
        page_paragraph(page, 0, "By cause: %s.", text->str);
}

static void add_unnamed(Page *page, const View *view)
{
    g_autofree char *words = words_unnamed(view->report);

    if (words) {
        page_newline(page);
        page_paragraph(page, 0, "%s", words);
    }
}

// Returns how many it showed.
static guint add_findings(Page *page, const View *view)
{
    g_autoptr(GArray) chosen = view_findings(view);
    double shown_share = 0;
    guint shown = 0;

    for (guint i = 0; i < chosen->len; i++) {
        guint index = g_array_index(chosen, guint, i);

        if (is_worth_showing(view, view_finding(view, index), shown)) {
            text_add_finding(page, view, index, NULL);
            shown_share += view_finding(view, index)->share;
            shown++;
        }
    }
    if (!shown && view->report->tallies->len) {
        page_newline(page);
        page_line(page, STYLE_PLAIN, "No findings%s.", view->options.function ? " there" : "");
    }
    add_rest(page, view, shown, shown_share);
    if (shown && 1 - view->report->unattributed_share - shown_share > FLAT_REST_SHARE)
        add_causes(page, view);
    return shown;
}

// A listing is a piece of one function, so its instructions say more than its lines.
bool text_shows_hotspots(const View *view)
{
    if (!view->report->hotspots->len)
        return false;
    if (view->options.subject == SUBJECT_USUAL)
        return view->profile->run.origin != ORIGIN_LISTING;
    return view->options.subject == SUBJECT_HOTSPOTS;
}

void text_write(const View *view, GString *out)
{
    Page page = page_on(out, view->options.display);
    g_autofree char *pauses = words_pauses(view->profile);
    bool hotspots = text_shows_hotspots(view);
    guint shown = 0;

    text_add_heading(&page, view->report);
    if (pauses)
        page_paragraph(&page, 0, "%s", pauses);
    if (view->layout) {
        text_add_layout(&page, view);
    } else if (view->options.rolls_up && view->report->counted &&
               rollup_has_work(view->options.by)) {
        counts_add_rollup(&page, view);
    } else if (view->options.rolls_up) {
        text_add_rollup(&page, view);
    } else if (view_shows_tree(view)) {
        text_add_tree(&page, view);
    } else {
        shown = hotspots ? text_add_hotspots(&page, view) : add_findings(&page, view);
        add_unnamed(&page, view);
        text_add_objects(&page, view);
        counts_add_text(&page, view);
    }
    g_autoptr(GPtrArray) warnings = (hotspots ? ranking_of_hotspots : ranking_with_warnings)(
        view->report, view->options.function ? 0 : shown);
    text_add_warnings(&page, warnings);
}
