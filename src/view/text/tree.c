// The call tree as text: a function a line, with its total and self blame.
#include "view/tree.h"

#include "base/units.h"
#include "view/text/text.h"

enum { CAUSE_COLUMNS = 29, WIDE_PAGE = 80, MOST_INDENT = 30, MOST_PLAIN_CALLERS = 4 };

// These keep the tree of a typical program to a screen or two.
#define LEAST_SHARE 0.01
#define LEAST_INSIDE_LIBRARY 0.05
#define NEARLY_ALL 0.98

// How one row is printed.
typedef struct {
    guint children;
    const CallNode *last_child;
    guint indent;
    guint run;   // how many rows above it were each the only child of the one before
    bool forked; // it has siblings
} TreeLine;

static const TreeRow *row_at(const TreeListing *listing, guint index)
{
    return &g_array_index(listing->rows, TreeRow, index);
}

// As in perf, an only child stands straight under its parent, and only a fork is indented.
static TreeLine *lay_out(const View *view, const TreeListing *listing)
{
    TreeLine *layouts = g_new0(TreeLine, listing->rows->len);

    for (guint i = 0; i < listing->rows->len; i++) {
        if (row_at(listing, i)->parent != NO_ID) {
            layouts[row_at(listing, i)->parent].children++;
            layouts[row_at(listing, i)->parent].last_child = row_at(listing, i)->node;
        }
    }
    for (guint i = 0; i < listing->rows->len; i++) {
        const TreeRow *row = row_at(listing, i);

        if (row->parent == NO_ID)
            continue;
        const TreeLine *parent = &layouts[row->parent];
        bool under_top = view->options.subject == SUBJECT_BOTTOM_UP && !parent->indent;
        layouts[i].forked = parent->children > 1 || under_top;
        layouts[i].indent = parent->indent + layouts[i].forked;
        layouts[i].run = layouts[i].forked ? 0 : parent->run + (row->node->own || parent->run);
    }
    return layouts;
}

// Library code often passes a call through a dozen wrappers, and every stack ends in the same few
// callers. Neither says anything.
static bool is_skipped(const View *view, const TreeRow *row, const TreeLine *layout)
{
    const CallNode *node = row->node;

    if (row->parent == NO_ID || layout->forked)
        return false;
    if (view->options.subject == SUBJECT_BOTTOM_UP)
        return layout->run > MOST_PLAIN_CALLERS || (!node->own && layout->children < 2 &&
                                                    !(layout->children && layout->last_child->own));
    return !node->own && !node->parent->own && layout->children == 1 &&
           layout->last_child->total.share >= NEARLY_ALL * node->total.share;
}

static void add_main_cause(Page *page, const BlameSum *sum)
{
    Cause cause = cause_largest(sum->causes);
    unsigned end = page->column + CAUSE_COLUMNS;

    if (sum->causes[cause] > 0) {
        page_add(page, STYLE_PLAIN, "%s", cause_title(cause));
        page_add(page, STYLE_FAINT, " %s", units_percent(sum->causes[cause]).text);
    }
    page_pad(page, MAX(end, page->column + 1));
}

static void add_row(Page *page, const View *view, const CallNode *node, const TreeLine *layout)
{
    g_autofree char *name = view_node_name(view, node);
    bool by_self = view->options.subject == SUBJECT_BOTTOM_UP && !view->options.function;

    page_add(page, STYLE_BLAME, "%6s  ", units_percent(node->total.share).text);
    page_add(page, STYLE_PLAIN, "%6s  ",
             node->self.share > 0 ? units_percent(node->self.share).text : "");
    if (page->columns >= WIDE_PAGE)
        add_main_cause(page, by_self ? &node->self : &node->total);
    page_pad(page, page->column + 2 * (MIN(layout->indent, MOST_INDENT) - layout->forked));
    page_add(page, STYLE_FAINT, "%s", layout->forked ? "- " : "");
    page_add_end(page, node->own ? STYLE_STRONG : STYLE_PLAIN, page->edge, name);
    page_newline(page);
}

static const char *column_title(const View *view)
{
    if (view->options.subject == SUBJECT_CHILDREN)
        return "function";
    return view->options.subject == SUBJECT_TOP_DOWN ? "function, then those that it calls"
                                                     : "function, then its callers";
}

static bool has_stacks(const Report *report)
{
    for (guint i = 0; i < report->tallies->len; i++)
        if (((const Tally *)report->tallies->pdata[i])->sample.stack != NO_ID)
            return true;
    return false;
}

void text_add_tree(Page *page, const View *view)
{
    g_auto(TreeListing) listing =
        view_tree(view, (TreeDetail){ LEAST_SHARE, LEAST_INSIDE_LIBRARY, .folds_recursion = true });
    g_autofree TreeLine *layouts = lay_out(view, &listing);

    page_newline(page);
    page_line(page, STYLE_FAINT, " total    self  %-*s%s",
              page->columns >= WIDE_PAGE ? CAUSE_COLUMNS : 0,
              page->columns >= WIDE_PAGE ? "main cause" : "", column_title(view));
    for (guint i = 0; i < listing.rows->len; i++)
        if (!is_skipped(view, row_at(&listing, i), &layouts[i]))
            add_row(page, view, row_at(&listing, i)->node, &layouts[i]);
    if (!view->options.top)
        page_line(page, STYLE_FAINT, "Small calls are left out (--top N shows the N largest).");
    if (!has_stacks(view->report))
        page_paragraph(page, 0,
                       "The samples have no call stacks, so only inlined calls are known. "
                       "With perf, record with --call-graph dwarf.");
}
