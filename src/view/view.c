#include "view/view.h"

#include "base/name.h"
#include "report/call_path.h"
#include "report/counted.h"
#include "report/type_layout.h"
#include "view/place.h"
#include "view/suggest.h"

static bool *choose_frames(const Profile *profile, const char *wanted)
{
    bool *chosen = g_new(bool, profile->frames->len);

    for (FrameId id = 0; id < profile->frames->len; id++) {
        const Frame *frame = profile_frame(profile, id);

        chosen[id] = (frame->inlined_at != NO_ID && chosen[frame->inlined_at]) ||
                     name_matches(frame->function, wanted);
    }
    return chosen;
}

// Chooses the function's own code and its inlined copies. Returns whether there are any.
static bool choose_function(View *view, const char *wanted)
{
    g_autofree bool *chosen_frames = choose_frames(view->profile, wanted);
    bool any = false;

    for (guint i = 0; i < view->routines->all->len; i++) {
        const Routine *routine = routines_get(view->routines, i);
        g_autofree char *name = place_routine_name(view->profile, routine->sites[0]);
        bool whole = name_matches(name, wanted);

        for (const SiteId *site = routine->sites; site < routine->sites + routine->count; site++) {
            FrameId frame = profile_site(view->profile, *site)->frame;

            view->chosen_sites[*site] = whole || (frame != NO_ID && chosen_frames[frame]);
            any |= view->chosen_sites[*site];
        }
    }
    return any;
}

static void refuse_function(const View *view, const char *wanted, GError **error)
{
    g_autoptr(GArray) rows =
        rollup_new(view->report, ROLLUP_FUNCTION, (RollupScope){ .routines = view->routines });
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < rows->len; i++)
        g_ptr_array_add(names,
                        place_routine_name(view->profile, g_array_index(rows, RollupRow, i).site));
    for (FrameId id = 0; id < view->profile->frames->len; id++)
        if (profile_frame(view->profile, id)->function)
            g_ptr_array_add(names, g_strdup(profile_frame(view->profile, id)->function));
    suggest_error(error, ERROR_FAILED, "profiled function", wanted, names);
}

static bool choose_layout(View *view, const char *wanted, GError **error)
{
    const GPtrArray *layouts = view->report->layouts;
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    view->layout = type_layout_find(view->report, wanted);
    if (view->layout)
        return true;
    if (!layouts->len)
        return error_set(error, ERROR_FAILED,
                         "--layout needs types, and no instruction in this profile is known to "
                         "access a struct; build the program with -g and record it again");
    for (guint i = 0; i < layouts->len; i++)
        g_ptr_array_add(names, (gpointer)((const TypeLayout *)layouts->pdata[i])->name);
    return suggest_error(error, ERROR_FAILED, "accessed struct", wanted, names);
}

View *view_new(const Report *report, const ViewOptions *options, GError **error)
{
    const Profile *profile = report->profile;
    g_autoptr(View) view = g_new(View, 1);

    *view = (View){ report,
                    profile,
                    *options,
                    .routines = routines_new(profile),
                    .loops = g_new0(Loops *, 1),
                    .chosen_sites = g_new(bool, profile->sites->len) };
    for (SiteId site = 0; site < profile->sites->len; site++)
        view->chosen_sites[site] = true;
    if (options->function && !choose_function(view, options->function)) {
        refuse_function(view, options->function, error);
        return NULL;
    }
    if (options->layout && !choose_layout(view, options->layout, error))
        return NULL;
    return g_steal_pointer(&view);
}

void view_free(View *view)
{
    routines_free(view->routines);
    g_clear_pointer(view->loops, loops_free);
    g_free(view->loops);
    g_free(view->chosen_sites);
    g_free(view);
}

const Loops *view_loops(const View *view)
{
    if (view->report->counted)
        return view->report->counted->loops;
    if (!*view->loops)
        *view->loops = loops_find(view->profile, view->routines);
    return *view->loops;
}

Place view_loop_place(const View *view, const Loop *loop)
{
    const Profile *profile = view->profile;
    Place place = place_of(profile, loop->last);

    place = place_enclosing(profile, place, place_of(profile, loop->first));
    return place_enclosing(profile, place, place_of(profile, loop->header));
}

char *view_loop_label(const View *view, const Loop *loop)
{
    return place_level_label(view->profile, loop->last, view_loop_place(view, loop));
}

Place view_own_place(const View *view, SiteId site, FrameId frame)
{
    CallPath path = { { site, frame }, NO_ID, NO_ID };

    call_path_find_own(view->report, &path);
    return place_of_level(view->profile, path.level);
}

InsnText view_code(const View *view, SiteId site)
{
    InsnText code = profile_site_text(view->profile, site, view->options.syntax);
    Insn insn;

    if (profile_listing_row(view->profile, site) || !profile_decode(view->profile, site, &insn))
        return code;

    SiteId target = profile_branch_target(view->profile, site, &insn);
    const char *callee = target == NO_ID ? NULL : profile_function_name(view->profile, target);
    if (callee && view->routines->of_site[target] != view->routines->of_site[site]) {
        g_autofree char *name = name_shorten(callee);
        g_autofree char *named = g_strdup_printf("%s <%s>", code.text, name);

        if (strlen(named) < sizeof code.text)
            g_strlcpy(code.text, named, sizeof code.text);
    }
    return code;
}

static bool is_finding_chosen(const View *view, const Finding *finding)
{
    for (guint i = 0; i < finding->culprits->len; i++)
        if (view->chosen_sites[g_array_index(finding->culprits, SiteShare, i).site])
            return true;
    return false;
}

GArray *view_findings(const View *view)
{
    GArray *chosen = g_array_new(false, false, sizeof(guint));
    guint most = view->options.top ? view->options.top : G_MAXUINT;

    for (guint i = 0; i < view->report->findings->len; i++)
        if ((chosen->len < most || view_finding(view, i)->requested) &&
            is_finding_chosen(view, view_finding(view, i)))
            g_array_append_val(chosen, i);
    return chosen;
}

static bool is_hotspot_chosen(const View *view, const Hotspot *hotspot)
{
    for (guint i = 0; i < hotspot->parts->len; i++)
        if (view->chosen_sites[hotspot_part(hotspot, i)->culprit])
            return true;
    return view->chosen_sites[hotspot->level.site];
}

GArray *view_hotspots(const View *view)
{
    GArray *chosen = g_array_new(false, false, sizeof(guint));
    guint most = view->options.top ? view->options.top : G_MAXUINT;

    for (guint i = 0; i < view->report->hotspots->len && chosen->len < most; i++)
        if (is_hotspot_chosen(view, view_hotspot(view, i)))
            g_array_append_val(chosen, i);
    return chosen;
}

GArray *view_instructions(const View *view)
{
    const GArray *all = view->report->instructions;
    GArray *chosen = g_array_new(false, false, sizeof(Blamed));

    for (guint i = 0; i < all->len; i++)
        if (view->chosen_sites[g_array_index(all, Blamed, i).site])
            g_array_append_val(chosen, g_array_index(all, Blamed, i));
    return chosen;
}

GArray *view_rollup(const View *view, RollupKind kind)
{
    const Loops *loops = kind == ROLLUP_LOOP ? view_loops(view) : NULL;

    return rollup_new(view->report, kind,
                      (RollupScope){ view->routines, loops, view->chosen_sites });
}

GArray *view_top_rows(const View *view)
{
    GArray *rows = view_rollup(view, view->options.by);

    return view->options.top ? g_array_set_size(rows, MIN(rows->len, view->options.top)) : rows;
}
