// A Report together with what the user chose to see of it. Each format is a function that appends
// to a string, in a file of its own.
//
// Narrowing to a function leaves shares as fractions of the whole profile.
#pragma once

#include "report/hotspot.h"
#include "report/rollup.h"
#include "view/page.h"
#include "view/place.h"

// What a report lists.
typedef enum {
    SUBJECT_USUAL, // the format decides
    SUBJECT_HOTSPOTS,
    SUBJECT_FINDINGS,
    SUBJECT_TOP_DOWN,
    SUBJECT_BOTTOM_UP,
    SUBJECT_CHILDREN, // each function with all that it calls
} Subject;

typedef struct {
    const char *function; // NULL for all
    unsigned top;         // 0 leaves it to the format
    bool rolls_up;
    RollupKind by; // if it rolls up
    InsnSyntax syntax;
    Display display;
    bool timings; // of unskid itself, which differ from one report to the next
    Subject subject;
    const char *layout; // the type that --layout names, or NULL
} ViewOptions;

typedef struct {
    const Report *report; // not owned
    const Profile *profile;
    ViewOptions options;
    Routines *routines;
    Loops **loops; // for view_loops()
    bool *chosen_sites;
    const struct TypeLayout *layout; // the one asked for, or NULL
} View;

// Fails if no function or type has the name asked for.
View *view_new(const Report *report, const ViewOptions *options, GError **error);
void view_free(View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)

// Found on first use, since that decodes every instruction.
const Loops *view_loops(const View *view);
// The line of its last instruction, in the inlined call that holds the loop from end to end.
Place view_loop_place(const View *view, const Loop *loop);
// "probe()  table.c:88". The caller frees it.
char *view_loop_label(const View *view, const Loop *loop);
// The innermost own code at the site, from `frame` outwards; without any, the outermost level.
Place view_own_place(const View *view, SiteId site, FrameId frame);
// The instruction's text, with the name of the function that it calls; empty if unavailable.
InsnText view_code(const View *view, SiteId site);

// The indexes (guint) of the findings in the chosen function: at most --top, if that was given.
GArray *view_findings(const View *view);
// The same for the hotspots that are in the chosen function, or have a culprit there.
GArray *view_hotspots(const View *view);
// Blamed: those in the chosen function.
GArray *view_instructions(const View *view);
// RollupRow: those of the chosen function, however many.
GArray *view_rollup(const View *view, RollupKind kind);
// Those that --by asks for: at most --top, if that was given.
GArray *view_top_rows(const View *view);

static inline const Finding *view_finding(const View *view, guint index)
{
    return view->report->findings->pdata[index];
}

static inline const Hotspot *view_hotspot(const View *view, guint index)
{
    return view->report->hotspots->pdata[index];
}

typedef void ViewFormat(const View *view, GString *out);
ViewFormat text_write, annotate_write, json_write, csv_write_table, html_write, pprof_write,
    callgrind_write, folded_write;
