// The JSON for what instructions access.
#pragma once

#include "report/data.h"

#include <json.h>

// null for NULL.
json_object *data_json(const DataName *name);
