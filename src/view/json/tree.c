#include "view/json/tree.h"

#include "view/tree.h"

// A top-down tree is whole, so that its self shares add up to 1. The others repeat each stack once
// for every function on it, and are cut off where a share is at most a sample or two.
#define LEAST_INVERTED_SHARE 0.0005

static json_object *row_json(const View *view, const TreeRow *row)
{
    const CallNode *node = row->node;
    Place place = place_of_level(view->profile, node->level);
    json_object *json = json_object_new_object();

    json_put(json, "parent", row->parent == NO_ID ? NULL : json_count(row->parent));
    json_put(json, "name", json_owned_text(view_node_name(view, node)));
    json_put(json, "function", json_text(place.function));
    json_put(json, "file", json_text(place.path));
    json_put(json, "object", json_text(place_object(view->profile, node->level.site)->path));
    json_put(json, "own", json_object_new_boolean(node->own));
    json_put(json, "share", json_number(node->total.share));
    json_put(json, "causes", json_causes(node->total.causes));
    json_put(json, "self_share", json_number(node->self.share));
    json_put(json, "self_causes", json_causes(node->self.causes));
    return json;
}

void tree_write_json(JsonWriter *writer, const View *view)
{
    if (!view_shows_tree(view))
        return;
    double least = view->options.subject == SUBJECT_TOP_DOWN ? 0 : LEAST_INVERTED_SHARE;
    g_auto(TreeListing) listing = view_tree(view, (TreeDetail){ .least_share = least });

    json_writer_member(writer, "tree", json_text(view_tree_id(view)));
    json_writer_begin_array(writer, "calls");
    for (guint i = 0; i < listing.rows->len; i++)
        json_writer_element(writer, row_json(view, &g_array_index(listing.rows, TreeRow, i)));
    json_writer_end_array(writer);
}
