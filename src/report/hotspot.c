#include "report/hotspot.h"

#include "base/name.h"

// With a third of the blame, no more than two other instructions can be as large.
#define CULPRIT_PART (1.0 / 3)
// The user can change the call but not the instruction, so that must hold most of the call's time.
#define LIBRARY_CULPRIT_PART 0.5
#define LONG_NAME 30 // three of them fill a line

static const struct {
    const char *id, *title;
} activities[ACTIVITY_COUNT] = {
    [ACTIVITY_GARBAGE_COLLECTION] = { "garbage-collection", "garbage collection" },
    [ACTIVITY_SCHEDULING] = { "scheduling", "the runtime's scheduler" },
    [ACTIVITY_OPENMP] = { "openmp", "the OpenMP runtime" },
    [ACTIVITY_COMPILATION] = { "compilation", "just-in-time compilation" },
    [ACTIVITY_LOADING] = { "loading", "loading and dynamic linking" },
    [ACTIVITY_EXIT] = { "exit", "ending the process" },
};

Hotspot *hotspot_new(HotspotKind kind, CodeLevel level)
{
    Hotspot *hotspot = g_new(Hotspot, 1);

    *hotspot = (Hotspot){ .kind = kind,
                          .level = level,
                          .parts = g_array_new(false, false, sizeof(HotspotPart)),
                          .portions = g_array_new(false, false, sizeof(Portion)),
                          .callees = g_array_new(false, false, sizeof(FunctionShare)),
                          .callers = g_array_new(false, false, sizeof(FunctionShare)),
                          .lock_lines = g_array_new(false, false, sizeof(FunctionShare)),
                          .workers = g_array_new(false, false, sizeof(FunctionShare)) };
    return hotspot;
}

void hotspot_free(Hotspot *hotspot)
{
    g_array_unref(hotspot->parts);
    g_array_unref(hotspot->portions);
    g_array_unref(hotspot->callees);
    g_array_unref(hotspot->workers);
    g_array_unref(hotspot->lock_lines);
    g_array_unref(hotspot->callers);
    g_free(hotspot->explanation);
    g_free(hotspot->advice);
    g_free(hotspot->verdict);
    g_free(hotspot);
}

const Finding *hotspot_main_finding(const Report *report, const Hotspot *hotspot)
{
    return report->findings->pdata[hotspot_part(hotspot, 0)->finding];
}

bool hotspot_has_culprit(const Hotspot *hotspot)
{
    bool is_library = hotspot->kind == HOTSPOT_ACTIVITY || hotspot_is_library_call(hotspot);

    return hotspot_part(hotspot, 0)->share >=
           (is_library ? LIBRARY_CULPRIT_PART : CULPRIT_PART) * hotspot->share;
}

Confidence hotspot_confidence(const Report *report, const Hotspot *hotspot)
{
    double shares[CONFIDENCE_HIGH + 1] = { 0 };

    for (guint i = 0; i < hotspot->parts->len; i++) {
        const Finding *finding = report->findings->pdata[hotspot_part(hotspot, i)->finding];

        shares[confidence_with(finding->doubt)] += hotspot_part(hotspot, i)->share;
    }
    if (shares[CONFIDENCE_HIGH] >= hotspot->share / 2)
        return CONFIDENCE_HIGH;
    return shares[CONFIDENCE_LOW] > hotspot->share / 2 ? CONFIDENCE_LOW : CONFIDENCE_MEDIUM;
}

double hotspot_library_share(const Hotspot *hotspot)
{
    double share = 0;

    for (guint i = 0; i < hotspot->workers->len; i++)
        share += g_array_index(hotspot->workers, FunctionShare, i).share;
    return share;
}

bool hotspot_is_library_call(const Hotspot *hotspot)
{
    return hotspot->callees->len && hotspot_library_share(hotspot) > hotspot->share / 2;
}

// "std::collections::hash::map::HashMap::get" is clear enough as "HashMap::get".
static const char *without_outer_scopes(const char *name)
{
    const char *last = g_strrstr(name, "::");
    const char *before = last ? g_strrstr_len(name, last - name, "::") : NULL;

    return before && strlen(name) > LONG_NAME && !strpbrk(name, "<{ ") ? before + 2 : name;
}

char *function_share_label(const Profile *profile, const FunctionShare *function)
{
    const char *path = profile_object(profile, profile_site(profile, function->site)->object)->path;
    g_autofree char *name =
        function->name ? name_shorten(function->name) : g_path_get_basename(path ? path : "?");

    if (!function->name)
        return g_strconcat("code in ", name, NULL);
    return g_strconcat(without_outer_scopes(name), g_str_has_suffix(name, "operator()") ? "" : "()",
                       NULL);
}

const char *hotspot_kind_id(HotspotKind kind)
{
    static const char *const ids[] = { [HOTSPOT_LINE] = "line",
                                       [HOTSPOT_FUNCTION] = "function",
                                       [HOTSPOT_ACTIVITY] = "activity",
                                       [HOTSPOT_LIBRARY] = "library" };

    return ids[kind];
}

const char *activity_id(Activity activity)
{
    return activities[activity].id;
}

const char *activity_title(Activity activity)
{
    return activities[activity].title;
}
