#include "view/json/hotspots.h"

#include "view/hotspot.h"
#include "view/json/data.h"
#include "view/json/layout.h"

enum { MOST_FUNCTIONS = 10 };

static json_object *finding_numbers_json(const Hotspot *hotspot)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < hotspot->parts->len; i++)
        json_object_array_add(list, json_count((uint64_t)hotspot_part(hotspot, i)->finding + 1));
    return list;
}

static json_object *culprit_json(const View *view, const Hotspot *hotspot)
{
    const HotspotPart *part = hotspot_part(hotspot, 0);
    json_object *json = json_site(view->profile, part->culprit);

    json_put(json, "share", json_number(part->share));
    return json;
}

static json_object *functions_json(const View *view, const GArray *functions)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(functions->len, MOST_FUNCTIONS); i++) {
        const FunctionShare *function = &g_array_index(functions, FunctionShare, i);
        json_object *json = json_object_new_object();

        json_put(json, "function", json_text(function->name));
        json_put(json, "object", json_text(place_object(view->profile, function->site)->path));
        json_put(json, "share", json_number(function->share));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *lines_json(const View *view, const GArray *lines)
{
    json_object *list = json_object_new_array();

    for (guint i = 0; i < MIN(lines->len, MOST_FUNCTIONS); i++) {
        const FunctionShare *line = &g_array_index(lines, FunctionShare, i);
        json_object *json =
            json_put_place(json_object_new_object(),
                           place_of_level(view->profile, (CodeLevel){ line->site, line->frame }));

        json_put(json, "share", json_number(line->share));
        json_object_array_add(list, json);
    }
    return list;
}

static json_object *lock_json(const View *view, const Hotspot *hotspot)
{
    json_object *json = json_object_new_object();

    json_put(json, "variable", json_text(hotspot->lock_variable));
    json_put(json, "lines", lines_json(view, hotspot->lock_lines));
    return json;
}

static void put_identity(json_object *json, const View *view, const Hotspot *hotspot)
{
    Place place = view_hotspot_place(view, hotspot);

    json_put_place(json, place);
    json_put(json, "source", json_text(profile_source_text(view->profile, place.file, place.line)));
    json_put(json, "object", json_text(place_object(view->profile, hotspot->level.site)->path));
    json_put(json, "name", json_owned_text(view_hotspot_label(view, hotspot)));
    json_put(json, "kind", json_text(hotspot_kind_id(hotspot->kind)));
    json_put(json, "activity", json_text(activity_id(hotspot->activity)));
}

static json_object *hotspot_json(const View *view, const Hotspot *hotspot)
{
    json_object *json = json_object_new_object();

    json_put(json, "share", json_number(hotspot->share));
    put_identity(json, view, hotspot);
    json_put(json, "causes", json_causes(hotspot->causes));
    json_put(json, "evidence", json_text(evidence_id(hotspot->evidence)));
    json_put(json, "confidence",
             json_text(confidence_id(hotspot_confidence(view->report, hotspot))));
    json_put(json, "findings", finding_numbers_json(hotspot));
    json_put(json, "culprit", hotspot_has_culprit(hotspot) ? culprit_json(view, hotspot) : NULL);
    json_put(json, "callers", lines_json(view, hotspot->callers));
    json_put(json, "callees", functions_json(view, hotspot->callees));
    json_put(json, "library_functions", functions_json(view, hotspot->workers));
    json_put(json, "lock", hotspot->lock_lines->len ? lock_json(view, hotspot) : NULL);
    json_put(json, "pattern", json_text(pattern_id(hotspot->pattern)));
    data_put_json(json, view,
                  hotspot_has_culprit(hotspot) ? hotspot_part(hotspot, 0)->culprit : NO_ID);
    json_put(json, "layout", layout_advice_json(hotspot->layout));
    json_put(json, "false_sharing",
             layout_sharing_json(view->profile, hotspot_has_culprit(hotspot)
                                                    ? hotspot_main_finding(view->report, hotspot)
                                                    : NULL));
    json_put(json, "explanation", json_text(hotspot->explanation));
    json_put(json, "advice", json_text(hotspot->advice));
    json_put(json, "saving", json_saving(hotspot->saving));
    json_put(json, "verdict", json_text(hotspot->verdict));
    return json;
}

void hotspots_write_json(JsonWriter *writer, const View *view)
{
    g_autoptr(GArray) chosen = view_hotspots(view);

    json_writer_begin_array(writer, "hotspots");
    for (guint i = 0; i < chosen->len; i++)
        json_writer_element(
            writer, hotspot_json(view, view_hotspot(view, g_array_index(chosen, guint, i))));
    json_writer_end_array(writer);
}
