#include "prove/plan/group.h"

#define MOST_STALLS 32 // each may need a moved range of its own
// Neighbours matter once they add a third to the culprit's blame, which is about the width of a
// result's range.
#define NEIGHBOURS_PART (1.0 / 3)
#define BEYOND_REPLAY (CAUSE_BIT(SYSCALL) | CAUSE_BIT(PAGE_FAULT) | CAUSE_BIT(CONTENTION))

// Library code that was inlined, such as an intrinsic, is treated as the line's own.
static bool calls_library(const Profile *profile, const Hotspot *hotspot)
{
    return hotspot_is_library_call(hotspot) &&
           profile_site(profile, hotspot_part(hotspot, 0)->culprit)->function !=
               profile_site(profile, hotspot->level.site)->function;
}

LoopId group_loop_around(const Group *group, const Loops *loops, SiteId site)
{
    LoopId loop = loops->of_site[site];

    for (unsigned i = 0; i < group->reach && loop != NO_ID; i++)
        loop = loops_get(loops, loop)->parent;
    return loop;
}

static bool lies_in(const Profile *profile, const Loops *loops, const Group *group, SiteId site)
{
    for (guint i = 0; i < group->leads->len; i++) {
        SiteId lead = g_array_index(group->leads, SiteId, i);
        LoopId loop = group_loop_around(group, loops, lead);
        FunctionId function = profile_site(profile, lead)->function;

        if (loop == NO_ID ? function != NO_ID && profile_site(profile, site)->function == function
                          : loops_hold(loops, loop, site))
            return true;
    }
    return false;
}

// Findings come largest first, so those that do not fit are the smallest. Returns false if one of
// them is larger than the hotspot, which must not take the credit for it.
static bool gather_stalls(const Report *report, const Loops *loops, unsigned causes, Group *group)
{
    SiteId lead = g_array_index(group->leads, SiteId, 0);

    g_array_append_val(g_array_set_size(group->sites, 0), lead);
    group->blame = 0;
    for (guint i = 0; i < report->findings->len; i++) {
        const Finding *finding = report->findings->pdata[i];

        for (guint n = 0; causes & 1u << finding->cause && n < finding->culprits->len; n++) {
            const SiteShare *copy = &g_array_index(finding->culprits, SiteShare, n);

            if (group->sites->len == MOST_STALLS ||
                !lies_in(report->profile, loops, group, copy->site))
                continue;
            if (copy->site != lead && finding->share > group->hotspot->share)
                return false;
            group->blame += copy->share;
            if (copy->site != lead)
                g_array_append_val(group->sites, copy->site);
        }
    }
    return true;
}

// Inlining may have put copies of the culprit in several loops, and a fix changes them all.
static void gather_leads(const Profile *profile, const Finding *main, Group *group)
{
    SiteId first = hotspot_part(group->hotspot, 0)->culprit;

    g_array_append_val(group->leads, first);
    for (guint i = 0; i < MIN(main->culprits->len, MOST_STALLS); i++) {
        SiteId copy = g_array_index(main->culprits, SiteShare, i).site;

        if (copy != first &&
            profile_site(profile, copy)->object == profile_site(profile, first)->object)
            g_array_append_val(group->leads, copy);
    }
}

// Code outside all loops is hot only if its function is itself the body of a loop. In any other
// function, the loops may well be phases that have nothing to do with each other.
static bool stalls_outside_loops(const Loops *loops, const Group *group)
{
    for (guint i = 0; i < group->sites->len; i++) {
        if (loops->of_site[g_array_index(group->sites, SiteId, i)] == NO_ID)
            return true;
    }
    return false;
}

// Goes out from the culprit's loop to its function, and takes the last step at which the new
// neighbours mattered.
static bool find_stalls(const Report *report, const Loops *loops, unsigned causes, Group *group)
{
    const Finding *main = hotspot_main_finding(report, group->hotspot);
    double blame = main->share;
    unsigned reach = 0;

    gather_leads(report->profile, main, group);
    for (bool in_loop = true;
         in_loop && causes & 1u << main->cause && gather_stalls(report, loops, causes, group);
         group->reach++) {
        in_loop = group_loop_around(group, loops, g_array_index(group->leads, SiteId, 0)) != NO_ID;
        if (group->blame >= (1 + NEIGHBOURS_PART) * blame &&
            (in_loop || stalls_outside_loops(loops, group))) {
            blame = group->blame;
            reach = group->reach;
        }
    }
    group->reach = reach;
    return blame > main->share && gather_stalls(report, loops, causes, group);
}

// Library code that was inlined belongs to the line that calls it.
static bool is_on_line(const Report *report, const Frame *line, SiteId site)
{
    CodeLevel level = { site, profile_site(report->profile, site)->frame };

    while (level.frame != NO_ID && !own_code_holds(report->own_code, level))
        level.frame = profile_frame(report->profile, level.frame)->inlined_at;
    const Frame *own = code_level_line(report->profile, level);

    return frame_has_line_of(own, line);
}

// A variant of the culprit serves where that is nearly all of the line, unless it is merely cheap
// work that runs often.
static bool find_line(const Report *report, Group *group)
{
    const Profile *profile = report->profile;
    const Hotspot *hotspot = group->hotspot;
    const Frame *line = code_level_line(profile, hotspot->level);
    SiteId lead = hotspot->level.site;

    if (hotspot->kind != HOTSPOT_LINE || !line ||
        (hotspot->cause != CAUSE_THROUGHPUT && !calls_library(profile, hotspot) &&
         (1 + NEIGHBOURS_PART) * hotspot_part(hotspot, 0)->share > hotspot->share))
        return false;
    group->is_line = true;
    group->blame = hotspot->share;
    g_array_append_val(group->leads, lead);
    g_array_append_val(group->sites, lead);
    for (SiteId site = 0; site < profile->sites->len; site++) {
        if (site != lead &&
            profile_site(profile, site)->object == profile_site(profile, lead)->object &&
            is_on_line(report, line, site))
            g_array_append_val(group->sites, site);
    }
    return true;
}

// Where debug information gives no line for a call to a library, the library's stalls are tested,
// unless they are much the work of its other callers.
static bool find_sites(const Report *report, const Loops *loops, Group *group)
{
    const Hotspot *hotspot = group->hotspot;
    unsigned cause = 1u << hotspot->cause;
    bool is_call = calls_library(report->profile, hotspot);
    bool stalls = cause & (MISS_CAUSES | CAUSE_BIT(BRANCH_MISS));

    if (cause & BEYOND_REPLAY)
        return false;
    if ((is_call || !stalls) && find_line(report, group))
        return true;
    if (is_call && (1 + NEIGHBOURS_PART) * hotspot_part(hotspot, 0)->share <
                       hotspot_main_finding(report, hotspot)->share)
        return false;
    return stalls && find_stalls(report, loops, cause & MISS_CAUSES ? MISS_CAUSES : cause, group);
}

Group *group_of_hotspot(const Report *report, const Loops *loops, const Hotspot *hotspot)
{
    Group *group = g_new(Group, 1);

    *group = (Group){ hotspot, .sites = g_array_new(false, false, sizeof(SiteId)),
                      .leads = g_array_new(false, false, sizeof(SiteId)) };
    if (!find_sites(report, loops, group))
        g_clear_pointer(&group, group_free);
    return group;
}

void group_free(Group *group)
{
    g_array_unref(group->sites);
    g_array_unref(group->leads);
    g_free(group);
}
