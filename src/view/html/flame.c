// The frames of the HTML report's flame graph.
#include "view/html/html.h"
#include "view/tree.h"

// A narrower frame would be a pixel wide until one zooms in.
#define LEAST_SHARE 0.0005
#define MOST_FRAMES 20000

static json_object *causes_json(const BlameSum *sum)
{
    json_object *list = json_object_new_array();

    for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (sum->causes[cause] > 0) {
            json_object *pair = json_object_new_array();

            json_object_array_add(pair, json_count(cause));
            json_object_array_add(pair, html_share(sum->causes[cause]));
            json_object_array_add(list, pair);
        }
    }
    return list;
}

static json_object *frame_json(HtmlData *data, const TreeRow *row)
{
    const CallNode *node = row->node;
    json_object *json = json_object_new_array();

    json_object_array_add(json, row->parent == NO_ID ? NULL : json_count(row->parent));
    json_object_array_add(json, node->parent ? json_owned_text(view_node_name(data->view, node))
                                             : json_text("all"));
    json_object_array_add(json, node->parent ? html_link(data, node->level.site) : NULL);
    json_object_array_add(json, html_share(node->total.share));
    json_object_array_add(json, html_share(node->self.share));
    json_object_array_add(json, causes_json(&node->total));
    json_object_array_add(json,
                          json_object_new_boolean(call_node_is_inlined(data->view->profile, node)));
    return json;
}

// Breadth first, so that a tree with too many frames loses its deepest.
void html_add_flame(HtmlData *data)
{
    g_autoptr(CallTree) tree = call_tree_new(data->view->report);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(TreeRow));

    g_array_append_vals(rows, &(TreeRow){ tree->root, NO_ID }, 1);
    json_writer_begin_array(&data->writer, "flame");
    for (guint i = 0; i < MIN(rows->len, MOST_FRAMES); i++) {
        TreeRow row = g_array_index(rows, TreeRow, i);

        json_writer_element(&data->writer, frame_json(data, &row));
        for (guint n = 0; n < row.node->children->len; n++)
            if (call_node_child(row.node, n)->total.share >= LEAST_SHARE)
                g_array_append_vals(rows, &(TreeRow){ call_node_child(row.node, n), i }, 1);
    }
    json_writer_end_array(&data->writer);
}
