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

static bool lies_in(const Profile *profile, const Loops *loops, LoopId loop, SiteId lead,
                    SiteId site)
{
    FunctionId function = profile_site(profile, lead)->function;

    return loop == NO_ID ? function != NO_ID && profile_site(profile, site)->function == function
                         : loops_hold(loops, loop, site);
}

// Findings come largest first, so those that do not fit are the smallest. Returns false if one of
// them is larger than the hotspot, which must not take the credit for it.
static bool gather_stalls(const Report *report, const Loops *loops, unsigned causes, Group *group)
{
    SiteId lead = hotspot_part(group->hotspot, 0)->culprit;

    g_array_append_val(g_array_set_size(group->sites, 0), lead);
    group->blame = 0;
    for (guint i = 0; i < report->findings->len; i++) {
        const Finding *finding = report->findings->pdata[i];

        for (guint n = 0; causes & 1u << finding->cause && n < finding->culprits->len; n++) {
            const SiteShare *copy = &g_array_index(finding->culprits, SiteShare, n);

            if (group->sites->len == MOST_STALLS ||
                !lies_in(report->profile, loops, group->loop, lead, copy->site))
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

// Takes the innermost loop around the culprit in which its neighbours matter.
static bool find_stalls(const Report *report, const Loops *loops, unsigned causes, Group *group)
{
    const Finding *main = hotspot_main_finding(report, group->hotspot);

    group->loop = loops->of_site[hotspot_part(group->hotspot, 0)->culprit];
    while (causes & 1u << main->cause && gather_stalls(report, loops, causes, group)) {
        if (group->blame >= (1 + NEIGHBOURS_PART) * main->share)
            return true;
        if (group->loop == NO_ID || (group->loop = loops_get(loops, group->loop)->parent) == NO_ID)
            break;
    }
    return false;
}

// Library code that was inlined belongs to the line that calls it.
static bool is_on_line(const Report *report, const Frame *line, SiteId site)
{
    CodeLevel level = { site, profile_site(report->profile, site)->frame };

    while (level.frame != NO_ID && !own_code_holds(report->own_code, level))
        level.frame = profile_frame(report->profile, level.frame)->inlined_at;
    const Frame *own = code_level_line(report->profile, level);

    return own && own->file == line->file && own->line == line->line;
}

// A variant of the culprit serves where that is nearly all of the line, unless it is merely cheap
// work that runs often.
static bool find_line(const Report *report, const Loops *loops, Group *group)
{
    const Profile *profile = report->profile;
    const Hotspot *hotspot = group->hotspot;
    const Frame *line = code_level_line(profile, hotspot->level);
    SiteId lead = hotspot->level.site;

    if (hotspot->kind != HOTSPOT_LINE || !line ||
        (hotspot->cause != CAUSE_THROUGHPUT && !calls_library(profile, hotspot) &&
         (1 + NEIGHBOURS_PART) * hotspot_part(hotspot, 0)->share > hotspot->share))
        return false;
    *group = (Group){ hotspot, g_array_set_size(group->sites, 0), true, loops->of_site[lead],
                      hotspot->share };
    g_array_append_val(group->sites, lead);
    for (SiteId site = 0; site < profile->sites->len; site++) {
        if (site != lead &&
            profile_site(profile, site)->object == profile_site(profile, lead)->object &&
            is_on_line(report, line, site))
            g_array_append_val(group->sites, site);
    }
    return true;
}

static bool find_sites(const Report *report, const Loops *loops, Group *group)
{
    unsigned cause = 1u << group->hotspot->cause;

    if (cause & BEYOND_REPLAY)
        return false;
    if (calls_library(report->profile, group->hotspot) ||
        !(cause & (MISS_CAUSES | CAUSE_BIT(BRANCH_MISS))))
        return find_line(report, loops, group);
    return find_stalls(report, loops, cause & MISS_CAUSES ? MISS_CAUSES : cause, group);
}

Group *group_of_hotspot(const Report *report, const Loops *loops, const Hotspot *hotspot)
{
    Group *group = g_new(Group, 1);

    *group = (Group){ hotspot, .sites = g_array_new(false, false, sizeof(SiteId)) };
    if (!find_sites(report, loops, group))
        g_clear_pointer(&group, group_free);
    return group;
}

void group_free(Group *group)
{
    g_array_unref(group->sites);
    g_free(group);
}
