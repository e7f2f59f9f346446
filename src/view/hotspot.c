#include "view/hotspot.h"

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

char *view_hotspot_title(const View *view, const Hotspot *hotspot)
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
