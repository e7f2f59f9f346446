// Formats a Diff or a CountsDiff. Of the options, these use `top` and `display`.
#pragma once

#include "analysis/diff/counts.h"
#include "analysis/diff/diff.h"
#include "view/view.h"

void comparison_write_text(const Diff *diff, const ViewOptions *options, GString *out);
void comparison_write_json(const Diff *diff, const ViewOptions *options, GString *out);
void comparison_write_counts_text(const CountsDiff *diff, const ViewOptions *options, GString *out);
void comparison_write_counts_json(const CountsDiff *diff, const ViewOptions *options, GString *out);

// What the two text forms share.
void comparison_add_headings(Page *page, const Report *const reports[SIDE_COUNT]);
// The caller frees it.
char *comparison_place_label(const Profile *profile, SiteId site, bool by_line, bool is_object);
