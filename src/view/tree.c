#include "view/tree.h"

#include "base/compare.h"
#include "base/name.h"

// Every function heads a tree of its callers, so a bottom-up tree grows with the square of the
// depth of the stacks unless it is cut off.
enum { MOST_CALLER_LEVELS = 32 };
#define LEAST_SHARE_WITH_TOP 0.0005

bool view_shows_tree(const View *view)
{
    return view->options.subject >= SUBJECT_TOP_DOWN;
}

const char *view_tree_id(const View *view)
{
    static const char *const ids[] = { [SUBJECT_TOP_DOWN] = "top-down",
                                       [SUBJECT_BOTTOM_UP] = "bottom-up",
                                       [SUBJECT_CHILDREN] = "children" };

    return ids[view->options.subject];
}

char *view_node_name(const View *view, const CallNode *node)
{
    const char *name = code_level_function(view->profile, node->level);

    return name ? name_shorten(name) : place_routine_name(view->profile, node->level.site);
}

// By function: whether --function names it.
static bool *choose_functions(const View *view, const CallTree *tree)
{
    bool *chosen = g_new0(bool, tree->function_count);
    g_autofree bool *seen = g_new0(bool, tree->function_count);

    for (guint i = 1; i < tree->nodes->len; i++) {
        const CallNode *node = tree->nodes->pdata[i];

        if (seen[node->function])
            continue;
        const char *name = code_level_function(view->profile, node->level);
        g_autofree char *stand_in = name ? NULL : view_node_name(view, node);
        seen[node->function] = true;
        chosen[node->function] = name_matches(name ? name : stand_in, view->options.function);
    }
    return chosen;
}

static CallTree *choose_tree(const View *view, TreeDetail detail)
{
    g_autoptr(CallTree) whole = call_tree_new(view->report);
    g_autofree bool *chosen = view->options.function ? choose_functions(view, whole) : NULL;
    Subject subject = view->options.subject;
    const bool *focus = subject == SUBJECT_BOTTOM_UP ? NULL : chosen;

    if (focus || detail.folds_recursion) {
        CallTree *focused = call_tree_focus(whole, focus, detail.folds_recursion);

        call_tree_free(whole);
        whole = focused;
    }
    if (subject == SUBJECT_TOP_DOWN)
        return g_steal_pointer(&whole);

    CallTree *tree = call_tree_invert(whole, detail.least_share,
                                      subject == SUBJECT_CHILDREN ? 1 : MOST_CALLER_LEVELS);
    for (guint i = tree->root->children->len; chosen && subject == SUBJECT_BOTTOM_UP && i--;)
        if (!chosen[call_node_child(tree->root, i)->function])
            g_ptr_array_remove_index(tree->root->children, i);
    return tree;
}

// A bottom-up tree of all functions divides the run by self blame. Anything else goes by totals.
static double size_of(const View *view, const CallNode *node)
{
    bool by_self = view->options.subject == SUBJECT_BOTTOM_UP && !view->options.function;

    return by_self ? node->self.share : node->total.share;
}

static int by_size(const void *a, const void *b, void *view)
{
    return compare_shares(size_of(view, *(CallNode *const *)a),
                          size_of(view, *(CallNode *const *)b));
}

static void add_rows(const View *view, GArray *rows, TreeRow parent, TreeDetail detail)
{
    uint32_t index = parent.node->parent ? rows->len - 1 : NO_ID;

    g_ptr_array_sort_with_data(parent.node->children, by_size, (gpointer)view);
    for (guint i = 0; i < parent.node->children->len; i++) {
        TreeRow row = { call_node_child(parent.node, i), index };
        bool is_inside_library = view->options.subject == SUBJECT_TOP_DOWN && index != NO_ID &&
                                 !parent.node->own && !row.node->own;

        if (size_of(view, row.node) >=
            (is_inside_library ? detail.least_inside_library : detail.least_share))
            add_rows(view, g_array_append_val(rows, row), row, detail);
    }
}

static int by_row_size(const void *a, const void *b, void *view)
{
    return by_size(&((const TreeRow *)a)->node, &((const TreeRow *)b)->node, view);
}

TreeListing view_tree(const View *view, TreeDetail detail)
{
    guint top = view->options.top;

    if (top)
        detail.least_share = detail.least_inside_library =
            MIN(detail.least_share, LEAST_SHARE_WITH_TOP);

    TreeListing listing = { choose_tree(view, detail), g_array_new(false, false, sizeof(TreeRow)) };
    TreeRow root = { listing.tree->root, NO_ID };
    add_rows(view, listing.rows, root, detail);
    if (top && listing.rows->len > top) {
        g_array_sort_with_data(listing.rows, by_row_size, (gpointer)view);
        detail.least_share = detail.least_inside_library =
            size_of(view, g_array_index(listing.rows, TreeRow, top - 1).node);
        add_rows(view, g_array_set_size(listing.rows, 0), root, detail);
    }
    return listing;
}

void tree_listing_clear(TreeListing *listing)
{
    g_array_unref(listing->rows);
    call_tree_free(listing->tree);
}
