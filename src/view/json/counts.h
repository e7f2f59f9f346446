// The counts in the JSON report.
#pragma once

#include "view/counts.h"
#include "view/json/writer.h"

// Without counts, it adds the members that are always there, as null.
void counts_put_site(json_object *json, const Report *report, const Blamed *blamed);

void counts_put_row(json_object *json, const View *view, const RollupRow *row);
void counts_write_json(JsonWriter *writer, const View *view);
