// The HTML report's lists of functions, lines, loops, data, threads and causes.
#include "view/html/slices.h"
#include "view/row.h"

static void add_to_rows(Slices *slices, const View *view, RollupKind kind, const Portion *portion)
{
    SiteId site = portion->culprit;

    if (kind == ROLLUP_LOOP) {
        for (LoopId id = view_loops(view)->of_site[site]; id != NO_ID;
             id = loops_get(view_loops(view), id)->parent)
            slices_add(slices, id, portion);
    } else if (kind == ROLLUP_LINE) {
        slices_add(slices, rollup_line_key(view->profile, view->routines, site), portion);
    } else if (kind == ROLLUP_FUNCTION) {
        slices_add(slices, view->routines->of_site[site], portion);
    } else if (kind == ROLLUP_DATA) {
        slices_add(slices, data_key(view->report->data_names, site), portion);
    } else if (portion->tally) {
        slices_add(slices, kind == ROLLUP_THREAD ? portion->tally->sample.thread : portion->cause,
                   portion);
    }
}

static json_object *row_json(const View *view, RollupKind kind, const RollupRow *row)
{
    json_object *json = json_object_new_object();

    json_put(json, "name", json_owned_text(view_row_title(view, kind, row)));
    json_put(json, "detail", json_owned_text(view_row_detail(view, kind, row)));
    json_put(json, "raw", html_share(row->raw_share));
    json_put(json, "share", html_weight(view->report, row->share, &row->work));
    if (kind == ROLLUP_THREAD || kind == ROLLUP_CAUSE)
        json_put(json, "key", row->key == NO_ID ? NULL : json_count(row->key));
    return json;
}

static void add_rollup(HtmlData *data, RollupKind kind)
{
    g_autoptr(GArray) rows = view_rollup(data->view, kind);
    g_autoptr(Slices) slices = slices_new(data);
    // A search must find every function that has samples or counts.
    guint most = kind == ROLLUP_FUNCTION ? G_MAXUINT : HTML_MOST_ENTRIES;

    for (guint i = 0; i < data->portions->len; i++)
        add_to_rows(slices, data->view, kind, &g_array_index(data->portions, Portion, i));
    json_writer_begin_array(&data->writer, rollup_kind_id(kind));
    for (guint i = 0; i < MIN(rows->len, most); i++) {
        const RollupRow *row = &g_array_index(rows, RollupRow, i);
        json_object *json = row_json(data->view, kind, row);

        slices_put(slices, row->key, row->site, json);
        json_writer_element(&data->writer, json);
    }
    json_writer_end_array(&data->writer);
    json_put(data->left_out, rollup_kind_id(kind), json_count(rows->len - MIN(rows->len, most)));
}

void html_add_rollups(HtmlData *data)
{
    static const RollupKind kinds[] = { ROLLUP_FUNCTION, ROLLUP_LINE,   ROLLUP_LOOP,
                                        ROLLUP_DATA,     ROLLUP_THREAD, ROLLUP_CAUSE };

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        add_rollup(data, kinds[i]);
}
