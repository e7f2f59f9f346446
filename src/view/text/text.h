// The parts of the text report, some of which the annotated code shares.
#pragma once

#include "view/view.h"

#define PROSE_COLUMN 3

// "1. 41%  cache miss (traced)     total()  shop.c:27"
typedef struct {
    const char *kind; // goes before the number; may be NULL
    guint number;
    double share;
    const char *what, *evidence, *label;
} TextTitle;

void text_add_heading(Page *page, const Report *report);
// Whether the report leads with hotspots rather than findings.
bool text_shows_hotspots(const View *view);
// How many of them it shows; the first always is.
guint text_count_hotspots(const View *view);
// Returns how many hotspots it showed.
guint text_add_hotspots(Page *page, const View *view);
// If the first `shown` hotspots hold under half of the run, says so and adds up at coarser levels.
void text_add_flatness(Page *page, const View *view, guint shown);
// The struct that --layout asks for.
void text_add_layout(Page *page, const View *view);
void text_add_tree(Page *page, const View *view);
// `kind` is as in TextTitle.
void text_add_finding(Page *page, const View *view, guint index, const char *kind);

// The parts that a finding and a hotspot have in common.
void text_add_title(Page *page, const TextTitle *title);
void text_add_source(Page *page, const Profile *profile, Place place);
void text_add_aside(Page *page, const char *lead, const char *text);
// "121c: mov rcx, [rax]". The caller frees it.
char *text_code_of(const View *view, SiteId site);
// The culprit, the instructions where its samples land, and the related ones.
void text_add_culprit(Page *page, const View *view, const Finding *finding);
void text_add_counts(Page *page, const View *view, const Finding *finding);
void text_add_verdict(Page *page, const Experiment *saving, const char *verdict);
// "Try: ...". Adds nothing if `text` is NULL.
void text_add_labelled(Page *page, Style style, const char *label, const char *text);

// The table that --by asks for.
void text_add_rollup(Page *page, const View *view);
// The totals by object, if much of the code is missing.
void text_add_objects(Page *page, const View *view);
void text_add_warnings(Page *page, const GPtrArray *warnings);
