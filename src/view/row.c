#include "view/row.h"

#include "base/units.h"
#include "view/data.h"
#include "view/words.h"

static char *thread_label(const Profile *profile, ThreadId id)
{
    const Thread *thread = id == NO_ID ? NULL : profile_thread(profile, id);

    if (!thread)
        return g_strdup("[unknown]");
    return g_strdup_printf("%s (%d)", thread->name ? thread->name : "thread", thread->tid);
}

char *view_row_label(const View *view, RollupKind kind, const RollupRow *row)
{
    Place place = place_of(view->profile, row->site);

    if (kind == ROLLUP_LOOP)
        return view_loop_label(view, loops_get(view_loops(view), (LoopId)row->key));
    if (kind == ROLLUP_LINE && place.path && place.line)
        return place_site_label(view->profile, row->site);
    if (kind == ROLLUP_OBJECT)
        return g_strdup(place_base_name(profile_object(view->profile, (ObjectId)row->key)->path));
    if (kind == ROLLUP_THREAD)
        return thread_label(view->profile, (ThreadId)row->key);
    if (kind == ROLLUP_CAUSE)
        return g_strdup(cause_title((Cause)row->key));
    if (kind == ROLLUP_DATA)
        return view_data_label(view->report, row->site);
    return place_routine_name(view->profile, row->site);
}

char *view_row_title(const View *view, RollupKind kind, const RollupRow *row)
{
    bool is_function = kind == ROLLUP_FUNCTION ||
                       (kind == ROLLUP_LINE && !place_of(view->profile, row->site).line);

    if (kind == ROLLUP_DATA)
        return view_data_title(view->report, row->site) ?: view_row_label(view, kind, row);
    return is_function ? place_routine_label(view->profile, row->site)
                       : view_row_label(view, kind, row);
}

const char *view_row_object(const View *view, RollupKind kind, const RollupRow *row)
{
    bool spans_objects = kind == ROLLUP_THREAD || kind == ROLLUP_CAUSE || kind == ROLLUP_DATA;

    return spans_objects ? NULL : place_object(view->profile, row->site)->path;
}

Place view_row_place(const View *view, RollupKind kind, const RollupRow *row)
{
    if (kind == ROLLUP_LOOP)
        return view_loop_place(view, loops_get(view_loops(view), (LoopId)row->key));
    if (kind == ROLLUP_LINE)
        return place_of(view->profile, row->site);
    return (Place){ .file = NO_ID, .inlined_at = NO_ID };
}

char *view_row_detail(const View *view, RollupKind kind, const RollupRow *row)
{
    if (kind == ROLLUP_LOOP) {
        const Loop *loop = loops_get(view_loops(view), (LoopId)row->key);

        return words_iterations(view->report, (LoopId)row->key)
                   ?: g_strdup_printf("depth %u, %s instruction%s", loop->depth,
                                      units_count(loop->size).text, words_plural(loop->size));
    }
    if (kind == ROLLUP_DATA)
        return view_data_detail(view->report, row->site);
    return g_strdup(place_source_text(view->profile, view_row_place(view, kind, row)));
}
