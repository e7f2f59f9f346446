// The HTML report's list of hotspots.
#include "report/type_layout.h"
#include "view/hotspot.h"
#include "view/html/slices.h"

#define DEFAULT_CARDS 300 // later hotspots are listed without their sentences
#define MOST_PARTS 5
#define MOST_LINES 3

static json_object *parts_json(HtmlData *data, const Hotspot *hotspot)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(hotspot->parts->len, MOST_PARTS); i++) {
        const HotspotPart *part = hotspot_part(hotspot, i);
        json_object *json = json_object_new_object();

        json_put(json, "finding", json_count((uint64_t)part->finding + 1));
        json_put(json, "cause", json_count(view_finding(data->view, part->finding)->cause));
        json_put(json, "site", html_link(data, part->culprit));
        json_put(json, "share", html_share(part->share));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *lines_json(HtmlData *data, const GArray *lines)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(lines->len, MOST_LINES); i++) {
        const FunctionShare *line = &g_array_index(lines, FunctionShare, i);
        CodeLevel level = { line->site, line->frame };
        json_object *json =
            html_mention(data, line->site, place_of_level(data->view->profile, level));

        json_put(json, "share", html_share(line->share));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *card_json(HtmlData *data, const Hotspot *hotspot)
{
    json_object *json = json_object_new_object();

    json_put(json, "evidence", json_text(evidence_id(hotspot->evidence)));
    json_put(json, "confidence",
             json_text(confidence_id(hotspot_confidence(data->view->report, hotspot))));
    json_put(json, "hasCulprit", json_object_new_boolean(hotspot_has_culprit(hotspot)));
    json_put(json, "parts", parts_json(data, hotspot));
    json_put(json, "callers", lines_json(data, hotspot->callers));
    json_put(json, "lockLines", lines_json(data, hotspot->lock_lines));
    json_put(json, "layout", json_text(hotspot->layout ? hotspot->layout->name : NULL));
    json_put(json, "explanation", json_text(hotspot->explanation));
    json_put(json, "advice", json_text(hotspot->advice));
    json_put(json, "saving", html_saving(hotspot->saving));
    json_put(json, "verdict", json_text(hotspot->verdict));
    return json;
}

static json_object *hotspot_json(HtmlData *data, Slices *slices, guint index, bool has_card)
{
    const View *view = data->view;
    const Hotspot *hotspot = view_hotspot(view, index);
    json_object *json = json_object_new_object();

    json_put(json, "number", json_count(index + 1));
    json_put(json, "name", json_owned_text(view_hotspot_label(view, hotspot)));
    json_put(json, "title", json_owned_text(view_hotspot_title(view, hotspot)));
    json_put(json, "detail",
             json_text(place_source_text(view->profile, view_hotspot_place(view, hotspot))));
    json_put(json, "share", html_share(hotspot->share));
    if (hotspot_has_culprit(hotspot))
        json_put(json, "cause", json_count(hotspot_main_finding(view->report, hotspot)->cause));
    json_put(json, "ownSite", html_link(data, hotspot->level.site));
    if (has_card)
        json_put(json, "hotspot", card_json(data, hotspot));
    for (guint i = 0; i < hotspot->portions->len; i++)
        slices_add(slices, index, &g_array_index(hotspot->portions, Portion, i));
    slices_put(slices, index, hotspot->level.site, json);
    return json;
}

void html_add_hotspots(HtmlData *data)
{
    const View *view = data->view;
    g_autoptr(GArray) chosen = view_hotspots(view);
    g_autoptr(Slices) slices = slices_new(data);
    guint cards = view->options.top ?: DEFAULT_CARDS;
    guint listed = MIN(chosen->len, MAX(cards, HTML_MOST_ENTRIES));

    json_writer_begin_array(&data->writer, "hotspot");
    for (guint i = 0; i < listed; i++)
        json_writer_element(&data->writer,
                            hotspot_json(data, slices, g_array_index(chosen, guint, i), i < cards));
    json_writer_end_array(&data->writer);
    json_put(data->left_out, "hotspot", json_count(view->report->hotspots->len - listed));
}
