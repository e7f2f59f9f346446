// The JSON for what instructions access.
#pragma once

#include "view/view.h"

#include <json.h>

// null for NULL.
json_object *data_json(const DataName *name);
// Adds `data`, `element` and `allocated_at` for the site, which may be NO_ID.
void data_put_json(json_object *json, const View *view, SiteId site);
