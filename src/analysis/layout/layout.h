// Says how the program uses each struct (report/type_layout.h), and which layout would be faster.
//
// A better layout is first worked out from the fields that are used together. The model then runs
// on the same windows with every address moved to where that layout would put it. Only a layout
// that gains there is advised.
#pragma once

#include "analysis/state/analysis.h"

// Fills the Report's `layouts`. It needs the blame and the names of the data.
void layouts_find(const Analysis *analysis);
// Gives the findings and hotspots the advice of their types. It comes after all other advice.
void layouts_advise(Report *report);
