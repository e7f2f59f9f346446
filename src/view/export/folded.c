// Folded stacks, which flamegraph.pl, inferno and speedscope read: "main;probe 1200".
#include "view/export/cost.h"
#include "view/tree.h"

// A semicolon would split a name in two.
static char *frame_name(const View *view, const CallNode *node)
{
    g_autofree char *name = view_node_name(view, node);

    return g_strdelimit(page_printable(name), ";", ':');
}

typedef struct {
    const View *view;
    GString *out;
    GString *stack;
    WholeCost cost;
} FoldedWriter;

static void add_node(FoldedWriter *writer, const CallNode *node)
{
    g_autofree char *name = frame_name(writer->view, node);
    gsize outer_length = writer->stack->len;
    int64_t cost = (int64_t)cost_take(&writer->cost, node->self.share);

    g_string_append_printf(writer->stack, "%s%s", outer_length ? ";" : "", name);
    if (cost > 0)
        g_string_append_printf(writer->out, "%s %" G_GINT64_FORMAT "\n", writer->stack->str, cost);
    for (guint i = 0; i < node->children->len; i++)
        add_node(writer, call_node_child(node, i));
    g_string_truncate(writer->stack, outer_length);
}

void folded_write(const View *view, GString *out)
{
    View top_down = *view;

    top_down.options.subject = SUBJECT_TOP_DOWN;

    g_auto(TreeListing) listing = view_tree(&top_down, (TreeDetail){ 0 });
    g_autoptr(GString) stack = g_string_new(NULL);
    FoldedWriter writer = { view, out, stack, cost_of_weight(view->report) };
    for (guint i = 0; i < listing.tree->root->children->len; i++)
        add_node(&writer, call_node_child(listing.tree->root, i));
}
