// The data of the HTML report. html/types.js describes its shape, which only that page reads.
#pragma once

#include "view/json/writer.h"
#include "view/view.h"

// Writes the member "functions": the code, hottest first, within a budget of bytes.
void html_add_functions(JsonWriter *writer, const View *view);

// A share with no more digits than the page shows.
json_object *html_share(double share);
// The blame or, where a run was counted and not sampled, the part of its instructions.
json_object *html_weight(const Report *report, double share, const Work *work);
