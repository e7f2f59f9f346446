// When no few hotspots hold half of the run, looks for a coarser level at which a few things do.
#include "base/compare.h"
#include "base/units.h"
#include "view/hotspot.h"
#include "view/text/text.h"
#include "view/tree.h"

enum { FEW = 5 };

#define HALF 0.5
#define LEAST_LISTED 0.02
// Calls that are smaller than this are the pieces of a flat profile, not its structure.
#define LEAST_CALL 0.1

typedef struct {
    char *name;
    double share;
} FlatGroup;

static void group_clear(gpointer data)
{
    g_free(((FlatGroup *)data)->name);
}

typedef struct {
    GArray *all;          // FlatGroup
    GHashTable *of_names; // index + 1
} Groups;

// Takes over the name.
static void groups_add(Groups *groups, char *name, double share)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(groups->of_names, name));

    if (number) {
        g_array_index(groups->all, FlatGroup, number - 1).share += share;
        g_free(name);
    } else {
        g_array_append_vals(groups->all, &(FlatGroup){ name, share }, 1);
        g_hash_table_insert(groups->of_names, name, GUINT_TO_POINTER(groups->all->len));
    }
}

static void group_by_function(const View *view, Groups *groups)
{
    for (guint i = 0; i < view->report->hotspots->len; i++) {
        const Hotspot *hotspot = view_hotspot(view, i);
        Place place = { .function = view_hotspot_place(view, hotspot).function };

        groups_add(groups, place.function ? place_label(place) : view_hotspot_label(view, hotspot),
                   hotspot->share);
    }
}

static void group_by_library_call(const View *view, Groups *groups)
{
    for (guint i = 0; i < view->report->hotspots->len; i++) {
        const GArray *callees = view_hotspot(view, i)->callees;

        for (guint n = 0; n < callees->len; n++) {
            const FunctionShare *callee = &g_array_index(callees, FunctionShare, n);

            groups_add(groups, function_share_label(view->profile, callee), callee->share);
        }
    }
}

static void group_by_file(const View *view, Groups *groups)
{
    for (guint i = 0; i < view->report->hotspots->len; i++) {
        const char *path = view_hotspot_place(view, view_hotspot(view, i)).path;

        if (path)
            groups_add(groups, g_strdup(place_base_name(path)), view_hotspot(view, i)->share);
    }
}

// The deepest large calls of own functions. None of them is under another, so their shares add up.
static bool add_deepest_calls(const View *view, Groups *groups, const CallNode *node)
{
    bool found = false;

    for (guint i = 0; i < node->children->len; i++)
        if (call_node_child(node, i)->total.share >= LEAST_CALL)
            found |= add_deepest_calls(view, groups, call_node_child(node, i));
    if (found || !node->own)
        return found;

    g_autofree char *name = view_node_name(view, node);
    groups_add(groups, g_strconcat(name, "()", NULL), node->total.share);
    return true;
}

static void group_by_call(const View *view, Groups *groups)
{
    g_autoptr(CallTree) tree = call_tree_new(view->report);

    add_deepest_calls(view, groups, tree->root);
}

// From the finest to the coarsest.
static const struct {
    const char *name, *heading;
    void (*group)(const View *view, Groups *groups);
} levels[] = {
    { "function", "By function", group_by_function },
    { "library call", "By library call, from all lines", group_by_library_call },
    { "call", "By call, with everything under it", group_by_call },
    { "source file", "By source file", group_by_file },
};

static int by_share(const void *a, const void *b)
{
    return compare_shares(((const FlatGroup *)a)->share, ((const FlatGroup *)b)->share);
}

// Lists the few largest groups, and returns what they hold.
static double list_level(const View *view, size_t level, GString *list)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(FlatGroup));
    g_autoptr(GHashTable) of_names = g_hash_table_new(g_str_hash, g_str_equal);
    double share = 0;

    g_array_set_clear_func(all, group_clear);
    levels[level].group(view, &(Groups){ all, of_names });
    g_array_sort(all, by_share);
    for (guint i = 0; i < MIN(all->len, FEW); i++) {
        const FlatGroup *group = &g_array_index(all, FlatGroup, i);

        if (group->share < LEAST_LISTED)
            break;
        g_string_append_printf(list, "%s%s %s", i ? ", " : "", group->name,
                               units_percent(group->share).text);
        share += group->share;
    }
    return share;
}

// Without lines, the hotspots are functions already.
static bool has_lines(const View *view, guint shown)
{
    for (guint i = 0; i < shown; i++)
        if (view_hotspot(view, i)->kind == HOTSPOT_LINE)
            return true;
    return false;
}

static void add_verdict(Page *page, const View *view, guint shown, double share, const char *level)
{
    g_autofree char *coarser =
        level ? g_strdup_printf("It is not flat by %s.", level)
              : g_strdup("No few functions, calls or source files hold half of it either.");

    page_newline(page);
    page_paragraph(
        page, 0, "The profile is flat: the largest %u of its %s hotspots hold only %s. %s", shown,
        units_count(view->report->hotspots->len).text, units_percent(share).text, coarser);
}

void text_add_flatness(Page *page, const View *view, guint shown)
{
    double share = 0, enough = HALF * (1 - view->report->unattributed_share);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    const char *steep_level = NULL;

    for (guint i = 0; i < shown; i++)
        share += view_hotspot(view, i)->share;
    if (share >= enough)
        return;
    for (size_t level = 0; level < G_N_ELEMENTS(levels); level++) {
        g_autoptr(GString) list = g_string_new(NULL);

        if (steep_level && levels[level].group == group_by_file)
            break;
        if (levels[level].group == group_by_function && !has_lines(view, shown))
            continue;
        if (list_level(view, level, list) >= enough && !steep_level)
            steep_level = levels[level].name;
        if (list->len)
            g_ptr_array_add(lines, g_strdup_printf("%s: %s.", levels[level].heading, list->str));
    }
    add_verdict(page, view, shown, share, steep_level);
    for (guint i = 0; i < lines->len; i++)
        page_paragraph(page, PROSE_COLUMN, "%s", (const char *)lines->pdata[i]);
}
