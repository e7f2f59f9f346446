#include "view/json/data.h"

#include "view/data.h"
#include "view/json/writer.h"

json_object *data_json(const DataName *name)
{
    if (!name)
        return NULL;

    json_object *json = json_object_new_object();
    json_put(json, "type", json_text(name->type));
    json_put(json, "field", json_text(name->field));
    json_put(json, "offset", json_count(name->offset));
    json_put(json, "size", json_count(name->size));
    json_put(json, "variable", json_text(name->variable));
    json_put(json, "via", json_text(name->via));
    json_put(json, "by_address", json_object_new_boolean(name->by_address));
    return json;
}

static json_object *element_json(DataShape shape)
{
    json_object *json = json_object_new_object();

    json_put(json, "size", json_count(shape.element_bytes));
    json_put(json, "offset", shape.kind == SHAPE_FIELD ? json_count(shape.offset) : NULL);
    return json;
}

static json_object *allocations_json(const View *view, SiteId site)
{
    g_autoptr(GArray) places = site == NO_ID ? NULL : view_data_allocations(view, site);
    json_object *list = json_object_new_array();

    for (guint i = 0; places && i < places->len; i++)
        json_object_array_add(
            list, json_put_place(json_object_new_object(), g_array_index(places, Place, i)));
    return list;
}

void data_put_json(json_object *json, const View *view, SiteId site)
{
    const DataNames *names = view->report->data_names;
    const DataName *name = site == NO_ID ? NULL : names->of_site[site];
    bool has_element = site != NO_ID && !name && names->shapes[site].element_bytes;

    json_put(json, "data", data_json(name));
    json_put(json, "element", has_element ? element_json(names->shapes[site]) : NULL);
    json_put(json, "allocated_at", allocations_json(view, site));
}
