#include "view/json/data.h"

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
    return json;
}
