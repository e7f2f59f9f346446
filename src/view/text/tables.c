// The tables of the text report.
#include "base/units.h"
#include "view/place.h"
#include "view/row.h"
#include "view/text/text.h"
#include "view/words.h"

#define DEFAULT_ROWS 20
#define MOST_OBJECTS 10
#define LEAST_MISSING_SHARE 0.05
#define CAUSE_COLUMNS 27
#define WIDE_PAGE 80

static void add_main_cause(Page *page, const RollupRow *row)
{
    Cause cause = cause_largest(row->cause_shares);
    unsigned end = page->column + CAUSE_COLUMNS;

    if (row->share > 0) {
        page_add(page, STYLE_PLAIN, "%s", cause_title(cause));
        page_add(page, STYLE_FAINT, " %s", units_percent(row->cause_shares[cause]).text);
    }
    page_pad(page, MAX(end, page->column + 1));
}

static bool shows_main_cause(const Page *page, RollupKind kind)
{
    return kind != ROLLUP_CAUSE && page->columns >= WIDE_PAGE;
}

static bool shows_loop_size(const Page *page, RollupKind kind)
{
    return kind == ROLLUP_LOOP && page->columns >= WIDE_PAGE;
}

static void add_loop_size(Page *page, const Loop *loop)
{
    page_add(page, STYLE_PLAIN, "%5u %6s  ", loop->depth, units_count(loop->size).text);
}

static void add_rollup_row(Page *page, const View *view, const RollupRow *row)
{
    RollupKind kind = view->options.by;
    g_autofree char *label = view_row_title(view, kind, row);
    g_autofree char *detail =
        kind == ROLLUP_DATA
            ? view_row_detail(view, kind, row)
            : g_strdup(place_source_text(view->profile, view_row_place(view, kind, row)));

    page_add(page, STYLE_BLAME, "%6s  ", units_percent(row->share).text);
    if (kind != ROLLUP_CAUSE)
        page_add(page, STYLE_RAW, "%6s  ", units_percent(row->raw_share).text);
    if (shows_main_cause(page, kind))
        add_main_cause(page, row);
    if (shows_loop_size(page, kind))
        add_loop_size(page, loops_get(view_loops(view), (LoopId)row->key));
    page_add_end(page, STYLE_STRONG, page->edge, label);
    if (detail) {
        page_add(page, STYLE_PLAIN, "  ");
        page_add_if_room(page, STYLE_FAINT, detail);
    }
    page_newline(page);
}

void text_add_rollup(Page *page, const View *view)
{
    RollupKind kind = view->options.by;
    g_autoptr(GArray) rows = view_rollup(view, kind);
    guint shown = MIN(rows->len, view->options.top ? view->options.top : DEFAULT_ROWS);

    page_newline(page);
    page_add(page, STYLE_FAINT, kind == ROLLUP_CAUSE ? " blame  " : " blame     raw  ");
    if (shows_main_cause(page, kind))
        page_add(page, STYLE_FAINT, "%-*s", CAUSE_COLUMNS, "main cause");
    if (shows_loop_size(page, kind))
        page_add(page, STYLE_FAINT, "depth   size  ");
    page_line(page, STYLE_FAINT, "%s", rollup_kind_id(kind));
    for (guint i = 0; i < shown; i++)
        add_rollup_row(page, view, &g_array_index(rows, RollupRow, i));
    if (rows->len > shown)
        page_line(page, STYLE_FAINT, "%s more (--top N shows them)",
                  units_count(rows->len - shown).text);
    else if (!shown)
        page_line(page, STYLE_PLAIN, "No %s has any samples.", rollup_kind_id(kind));
}

static double missing_share(const View *view)
{
    const GArray *totals = view->report->objects;
    double share = 0;

    for (guint i = 0; i < totals->len; i++) {
        const ObjectTotal *total = &g_array_index(totals, ObjectTotal, i);

        if (profile_object(view->profile, total->object)->problem)
            share += total->share;
    }
    return share;
}

static void add_object(Page *page, const Profile *profile, const ObjectTotal *total)
{
    const Object *object = profile_object(profile, total->object);

    page_add(page, STYLE_RAW, "%6s  ", units_percent(total->share).text);
    page_add(page, STYLE_PLAIN, "%9s  %s", units_count(total->samples).text,
             object->path ? object->path : place_base_name(NULL));
    if (object->problem)
        page_add(page, STYLE_FAINT, "  (%s)", object->problem);
    page_newline(page);
}

void text_add_objects(Page *page, const View *view)
{
    const GArray *totals = view->report->objects;

    if (missing_share(view) < LEAST_MISSING_SHARE)
        return;
    page_newline(page);
    page_line(page, STYLE_FAINT, "   raw    samples  object");
    for (guint i = 0; i < MIN(totals->len, MOST_OBJECTS); i++)
        add_object(page, view->profile, &g_array_index(totals, ObjectTotal, i));
    if (totals->len > MOST_OBJECTS)
        page_line(page, STYLE_FAINT, "%s more (--by object shows them)",
                  units_count(totals->len - MOST_OBJECTS).text);
}
