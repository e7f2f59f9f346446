#include "view/hotspot.h"

#include "base/compare.h"
#include "base/units.h"
#include "view/data.h"

#define LEAST_IN_OVERVIEW 0.01

Place view_hotspot_place(const View *view, const Hotspot *hotspot)
{
    Place place = place_of_level(view->profile, hotspot->level);

    if (hotspot->kind == HOTSPOT_LINE)
        return place;
    return (Place){ .function = hotspot->kind == HOTSPOT_ACTIVITY ? NULL : place.function,
                    .file = NO_ID,
                    .inlined_at = NO_ID };
}

char *view_hotspot_label(const View *view, const Hotspot *hotspot)
{
    Place place = view_hotspot_place(view, hotspot);

    if (hotspot->kind == HOTSPOT_ACTIVITY)
        return g_strdup(activity_title(hotspot->activity));
    if (hotspot->kind == HOTSPOT_LINE)
        return place_label(place);
    if (!place.function)
        return place_routine_name(view->profile, hotspot->level.site);

    const Object *object = place_object(view->profile, hotspot->level.site);
    g_autofree char *function = place_label(place);
    if (object->kind != OBJECT_FILE)
        return g_steal_pointer(&function);
    return g_strdup_printf("%s in %s", function, place_base_name(object->path));
}

char *view_hotspot_mechanism(const View *view, const Hotspot *hotspot)
{
    if (hotspot->pattern != PATTERN_NONE)
        return g_strdup(pattern_title(hotspot->pattern));
    if (hotspot_has_culprit(hotspot))
        return g_strdup(cause_title(hotspot_main_finding(view->report, hotspot)->cause));
    if (!hotspot_is_library_call(hotspot))
        return g_strdup(cause_title(hotspot->cause));

    const FunctionShare *callee = &g_array_index(hotspot->callees, FunctionShare, 0);
    g_autofree char *label = function_share_label(view->profile, callee);
    return callee->share > hotspot->share / 2 ? g_strconcat("calls to ", label, NULL)
                                              : g_strdup("library calls");
}

// A pattern of the hotspot's own, such as allocation, is not about what its culprit accesses.
char *view_hotspot_title(const View *view, const Hotspot *hotspot)
{
    const Finding *finding = hotspot_main_finding(view->report, hotspot);
    g_autofree char *mechanism = view_hotspot_mechanism(view, hotspot);

    if (!hotspot_has_culprit(hotspot) || hotspot->pattern != finding->pattern ||
        hotspot_part(hotspot, 0)->culprit != finding_culprit(finding))
        return g_steal_pointer(&mechanism);
    return view_title_with_data(view->report, finding, mechanism);
}

typedef enum {
    CORE,
    MEMORY,
    KERNEL,
    BRANCHES,
    SHARING,
    FETCH,
    UNEXPLAINED,
    GROUP_COUNT
} CauseGroup;

// A cause that has no row is the core's own work.
static const CauseGroup group_of_cause[CAUSE_COUNT] = {
    [CAUSE_UNKNOWN] = UNEXPLAINED,  [CAUSE_CACHE_MISS] = MEMORY,   [CAUSE_TLB_MISS] = MEMORY,
    [CAUSE_STORE_FORWARD] = MEMORY, [CAUSE_SPLIT_ACCESS] = MEMORY, [CAUSE_BRANCH_MISS] = BRANCHES,
    [CAUSE_ATOMIC] = SHARING,       [CAUSE_CONTENTION] = SHARING,  [CAUSE_PAGE_FAULT] = KERNEL,
    [CAUSE_SYSCALL] = KERNEL,       [CAUSE_FRONTEND] = FETCH,
};

typedef struct {
    const char *words;
    double share;
} GroupShare;

static int by_share(const void *a, const void *b)
{
    return compare_shares(((const GroupShare *)a)->share, ((const GroupShare *)b)->share);
}

char *view_cause_overview(const View *view)
{
    GroupShare groups[GROUP_COUNT] = {
        [CORE] = { "running instructions", 0 },
        [MEMORY] = { "waiting for memory", 0 },
        [KERNEL] = { "in the kernel", 0 },
        [BRANCHES] = { "mispredicted branches", 0 },
        [SHARING] = { "locks and shared cache lines", 0 },
        [FETCH] = { "fetching instructions", 0 },
        [UNEXPLAINED] = { "cause unknown", 0 },
    };
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < view->report->hotspots->len; i++)
        for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
            groups[group_of_cause[cause]].share += view_hotspot(view, i)->causes[cause];
    qsort(groups, GROUP_COUNT, sizeof *groups, by_share);
    for (size_t i = 0; i < GROUP_COUNT && groups[i].share >= LEAST_IN_OVERVIEW; i++)
        g_string_append_printf(text, "%s%s %s", i ? ", " : "", units_percent(groups[i].share).text,
                               groups[i].words);
    return g_string_free(text, !text->len || view->report->event_kind != EVENT_TIME);
}
