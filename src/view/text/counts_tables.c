// The tables of work in the text report: the ledger and --by.
#include "view/row.h"
#include "view/text/counts.h"
#include "view/words.h"

enum { DEFAULT_ROWS = 20, GAP = 2, LEAST_LABEL_COLUMNS = 18 };

// The label comes last, so that figures line up however long it is.
typedef struct {
    Page *page;
    const Report *report;
    int widths[WORK_SHOWN]; // 0 for a column that is left out
} WorkTable;

static int width_of(const char *title, uint64_t largest)
{
    return (int)MAX(strlen(title), strlen(units_count(largest).text)) + GAP;
}

// On a narrow terminal, the least wanted columns go first.
static WorkTable table_new(Page *page, const View *view, unsigned used_columns)
{
    static const WorkKind by_need[] = { WORK_INSTRUCTIONS, WORK_LOADS,    WORK_STORES, WORK_FAULTS,
                                        WORK_BRANCHES,     WORK_SYSCALLS, WORK_TAKEN };
    WorkTable table = { page, view->report, { 0 } };

    for (size_t i = 0; i < G_N_ELEMENTS(by_need); i++) {
        WorkKind kind = by_need[i];
        int width = width_of(work_title(kind), view->report->counted->total.of[kind]);

        if (!counted_knows(view->report, kind))
            continue;
        used_columns += (unsigned)width;
        if (i && view->options.display.columns &&
            used_columns + LEAST_LABEL_COLUMNS > page->columns)
            break;
        table.widths[kind] = width;
    }
    return table;
}

static void add_titles(const WorkTable *table, const char *label)
{
    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        if (table->widths[kind])
            page_add(table->page, STYLE_FAINT, "%*s", table->widths[kind], work_title(kind));
    page_line(table->page, STYLE_FAINT, "  %s", label);
}

static void add_row(const WorkTable *table, Style style, const Work *work, const char *label)
{
    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        if (table->widths[kind])
            page_add(table->page, style, "%*s", table->widths[kind],
                     units_count(work->of[kind]).text);
    page_line(table->page, style, "  %s", label);
}

void counts_add_ledger(Page *page, const View *view)
{
    const Counted *counted = view->report->counted;
    WorkTable table = table_new(page, view, 0);

    page_newline(page);
    page_line(page, STYLE_STRONG, "Ledger of user-mode work");
    add_titles(&table, "part");
    for (guint i = 0; i < counted->ledger->len; i++) {
        const LedgerRow *row = &g_array_index(counted->ledger, LedgerRow, i);
        g_autofree char *label = counts_ledger_label(view, row);

        add_row(&table, STYLE_PLAIN, &row->work, label);
    }
    add_row(&table, STYLE_STRONG, &counted->total, "total");
}

static void add_rollup_row(const WorkTable *table, const View *view, const RollupRow *row)
{
    g_autofree char *name = view_row_title(view, view->options.by, row);
    g_autoptr(GString) label = g_string_new(name);

    if (view->options.by == ROLLUP_LOOP) {
        g_autofree char *iterations = words_iterations(view->report, (LoopId)row->key);

        g_string_append_printf(label, ": %s", iterations ? iterations : "0 iterations");
    }
    if (!report_only_counts(view->report))
        page_add(table->page, STYLE_BLAME, "%6s", units_percent(row->share).text);
    add_row(table, STYLE_PLAIN, &row->work, label->str);
}

void counts_add_rollup(Page *page, const View *view)
{
    const char *blame_title = report_only_counts(view->report) ? "" : " blame";
    g_autoptr(GArray) rows = view_rollup(view, view->options.by);
    guint shown = MIN(rows->len, view->options.top ? view->options.top : DEFAULT_ROWS);
    WorkTable table = table_new(page, view, (unsigned)strlen(blame_title));

    page_newline(page);
    page_add(page, STYLE_FAINT, "%s", blame_title);
    add_titles(&table, rollup_kind_id(view->options.by));
    for (guint i = 0; i < shown; i++)
        add_rollup_row(&table, view, &g_array_index(rows, RollupRow, i));
    if (rows->len > shown)
        page_line(page, STYLE_FAINT, "%s more (--top N shows them)",
                  units_count(rows->len - shown).text);
}
