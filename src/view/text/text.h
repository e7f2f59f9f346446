// The parts of the text report, some of which the annotated code shares.
#pragma once

#include "view/view.h"

void text_add_heading(Page *page, const Report *report);
void text_add_finding(Page *page, const View *view, guint index);
// The table that --by asks for.
void text_add_rollup(Page *page, const View *view);
// The totals by object, if much of the code is missing.
void text_add_objects(Page *page, const View *view);
void text_add_warnings(Page *page, const GPtrArray *warnings);
