// A comparison of exact counts, as text.
#include "base/units.h"
#include "view/comparison.h"
#include "view/text/text.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_TOP = 10, LEAST_WIDTH = 6 };

typedef struct {
    Page *page;
    const CountsDiff *diff;
    int width; // of a column of figures
} ChangeTable;

static Style style_of(int64_t growth)
{
    return growth > 0 ? STYLE_BLAME : growth < 0 ? STYLE_GOOD : STYLE_FAINT;
}

static void add_titles(const ChangeTable *table, const char *title)
{
    page_newline(table->page);
    page_line(table->page, STYLE_FAINT, "%*s %*s %*s  %s", table->width, "old", table->width, "new",
              table->width + 1, "change", title);
}

static void add_figures(const ChangeTable *table, const WorkChange *row, WorkKind kind)
{
    int64_t growth = work_change_growth(row, kind);
    g_autofree char *change = g_strconcat(growth > 0   ? "+"
                                          : growth < 0 ? "-"
                                                       : "",
                                          units_count((uint64_t)llabs(growth)).text, NULL);

    for (Side side = 0; side < SIDE_COUNT; side++)
        page_add(table->page, STYLE_PLAIN, "%*s ", table->width,
                 units_count(row->works[side].of[kind]).text);
    page_add(table->page, style_of(growth), "%*s  ", table->width + 1, change);
}

static void add_kinds(const ChangeTable *table)
{
    const WorkChange *total = &table->diff->total;

    add_titles(table, "total");
    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++) {
        int64_t growth = work_change_growth(total, kind);
        double old = (double)total->works[SIDE_OLD].of[kind];

        if (!counts_diff_knows(table->diff, kind))
            continue;
        add_figures(table, total, kind);
        page_add(table->page, kind == table->diff->kind ? STYLE_STRONG : STYLE_PLAIN, "%s",
                 work_title(kind));
        if (growth && old > 0)
            page_add(table->page, style_of(growth), ", %s %s",
                     units_percent(fabs((double)growth) / old).text, growth > 0 ? "more" : "less");
        page_newline(table->page);
    }
}

static void add_row(const ChangeTable *table, const WorkChange *row, bool by_line)
{
    Side side = row->sites[SIDE_NEW] == NO_ID ? SIDE_OLD : SIDE_NEW;
    const Profile *profile = table->diff->reports[side]->profile;
    const char *source = place_source_text(profile, place_of(profile, row->sites[side]));
    g_autofree char *label =
        comparison_place_label(profile, row->sites[side], by_line, row->is_object);

    add_figures(table, row, table->diff->kind);
    page_add_end(table->page, STYLE_STRONG, table->page->edge, label);
    if (row->sites[!side] == NO_ID)
        page_add(table->page, STYLE_PLAIN, side == SIDE_OLD ? " (gone)" : " (new)");
    if (by_line && source) {
        page_add(table->page, STYLE_PLAIN, "  ");
        page_add_if_room(table->page, STYLE_FAINT, source);
    }
    page_newline(table->page);
}

static void add_places(const ChangeTable *table, bool by_line, unsigned top)
{
    const GArray *rows = by_line ? table->diff->lines : table->diff->functions;
    g_autofree char *title =
        g_strdup_printf("%s by %s", work_title(table->diff->kind), by_line ? "line" : "function");
    guint changed = 0;

    while (changed < rows->len &&
           work_change_growth(&g_array_index(rows, WorkChange, changed), table->diff->kind))
        changed++;
    if (!changed) {
        page_newline(table->page);
        page_line(table->page, STYLE_PLAIN, "No change in %s.", title);
        return;
    }
    add_titles(table, title);
    for (guint i = 0; i < MIN(changed, top); i++)
        add_row(table, &g_array_index(rows, WorkChange, i), by_line);
    if (changed > top)
        page_line(table->page, STYLE_FAINT, "%s more (--top N shows them)",
                  units_count(changed - top).text);
}

void comparison_write_counts_text(const CountsDiff *diff, const ViewOptions *options, GString *out)
{
    const Work *totals = diff->total.works;
    uint64_t largest =
        MAX(totals[SIDE_OLD].of[WORK_INSTRUCTIONS], totals[SIDE_NEW].of[WORK_INSTRUCTIONS]);
    Page page = page_on(out, options->display);
    ChangeTable table = { &page, diff, MAX((int)strlen(units_count(largest).text), LEAST_WIDTH) };

    comparison_add_headings(&page, diff->reports);
    add_kinds(&table);
    add_places(&table, false, options->top ?: DEFAULT_TOP);
    add_places(&table, true, options->top ?: DEFAULT_TOP);
    text_add_warnings(&page, diff->warnings);
}
