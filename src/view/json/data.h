// The JSON for what instructions access.
#pragma once

#include "report/data.h"

#include <json.h>

// null for NULL.
json_object *data_json(const DataName *name);
// Adds `data` and `element` for the site; both are null for NO_ID.
void data_put_json(json_object *json, const DataNames *names, SiteId site);
