// The HTML report's structs, in the shape that --layout gives them in JSON.
#include "view/html/html.h"
#include "view/json/layout.h"

enum { MOST_LAYOUTS = 20 };

static json_object *mention_json(void *context, SiteId site)
{
    HtmlData *data = context;

    return html_mention(data, site, place_of(data->view->profile, site));
}

static void add_layout(HtmlData *data, const TypeLayout *layout)
{
    json_writer_element(&data->writer,
                        layout_json(data->view->profile, layout, mention_json, data));
}

void html_add_layouts(HtmlData *data)
{
    const View *view = data->view;
    const GPtrArray *layouts = view->report->layouts;

    json_writer_member(&data->writer, "opensLayout", json_object_new_boolean(view->layout != NULL));
    json_writer_begin_array(&data->writer, "layouts");
    if (view->layout)
        add_layout(data, view->layout);
    for (guint i = 0; i < layouts->len; i++) {
        const TypeLayout *layout = layouts->pdata[i];

        if (layout != view->layout && (layout->advice || (i < MOST_LAYOUTS && layout->share > 0)))
            add_layout(data, layout);
    }
    json_writer_end_array(&data->writer);
}
