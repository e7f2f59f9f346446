// The call tree of the JSON report.
#pragma once

#include "view/json/writer.h"
#include "view/view.h"

// Writes nothing unless the options ask for a tree.
void tree_write_json(JsonWriter *writer, const View *view);
