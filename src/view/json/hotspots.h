// The hotspots of the JSON report.
#pragma once

#include "view/json/writer.h"
#include "view/view.h"

void hotspots_write_json(JsonWriter *writer, const View *view);
