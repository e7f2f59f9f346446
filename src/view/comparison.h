// Formats a Diff. Of the options, these use `top` and `display`.
#pragma once

#include "analysis/diff/diff.h"
#include "view/view.h"

void comparison_write_text(const Diff *diff, const ViewOptions *options, GString *out);
void comparison_write_json(const Diff *diff, const ViewOptions *options, GString *out);
