#include "analysis/hotspots/charge.h"

#include "analysis/hotspots/activity.h"

// Code that the compiler gave no line is mostly a few instructions between those of two lines.
enum { LINE_REACH = 16 };
// Nobody unrolls a loop by hand further than this.
enum { MOST_EQUAL_LINES = 64 };

static const CodeLevel no_level = { NO_ID, NO_ID };

// The first half of a key is a FileId for a line, and one of these otherwise.
enum { KEY_FUNCTION = 1, KEY_OBJECT, KEY_ACTIVITY, KEY_LOCK };

static uint64_t key_of(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

uint64_t charge_lock_key(uint32_t number)
{
    return key_of(NO_ID - KEY_LOCK, number);
}

static uint64_t function_key(const Profile *profile, SiteId id)
{
    const Site *site = profile_site(profile, id);

    return site->function == NO_ID ? key_of(NO_ID - KEY_OBJECT, site->object)
                                   : key_of(NO_ID - KEY_FUNCTION, site->function);
}

// The level of the function that holds the site, with inlining ignored.
static CodeLevel outermost_level(const Profile *profile, SiteId site)
{
    CallPath path = { { site, profile_site(profile, site)->frame }, NO_ID, NO_ID };

    while (call_path_step(profile, &path))
        continue;
    return path.level;
}

// LLVM gives line 0 to instructions that serve several lines. They join the own line before them.
static CodeLevel nearest_line(const Report *report, CodeLevel level)
{
    const Profile *profile = report->profile;
    SiteId site = level.site;

    if (level.frame == NO_ID || code_level_line(profile, level))
        return level;
    for (int i = 0; i < LINE_REACH && (site = profile_site_before(profile, site)) != NO_ID; i++) {
        CallPath path = { { site, profile_site(profile, site)->frame }, NO_ID, NO_ID };

        if (profile_site(profile, site)->function != profile_site(profile, level.site)->function)
            break;
        if (call_path_find_own(report, &path) && code_level_line(profile, path.level))
            return path.level;
    }
    return level;
}

static bool repeats_line(const Profile *profile, const Frame *line, uint32_t other)
{
    const char *text = profile_source_text(profile, line->file, line->line);

    return text && strpbrk(text, "=(") &&
           g_strcmp0(text, profile_source_text(profile, line->file, other)) == 0;
}

LineRange charge_equal_lines(const Profile *profile, const Frame *line)
{
    LineRange range = { line->line, line->line };

    while (line->line - range.first < MOST_EQUAL_LINES &&
           repeats_line(profile, line, range.first - 1))
        range.first--;
    while (range.last - line->line < MOST_EQUAL_LINES &&
           repeats_line(profile, line, range.last + 1))
        range.last++;
    return range;
}

static HotspotCharge charge_own_code(const Report *report, CodeLevel own)
{
    CodeLevel level = nearest_line(report, own);
    const Frame *line = code_level_line(report->profile, level);

    if (line)
        return (HotspotCharge){ HOTSPOT_LINE,
                                .key = key_of(line->file,
                                              charge_equal_lines(report->profile, line).first),
                                .level = level };
    return (HotspotCharge){ HOTSPOT_FUNCTION, .key = function_key(report->profile, own.site),
                            .level = outermost_level(report->profile, own.site) };
}

static HotspotCharge charge_library(const Report *report, const Activity *activities, CallPath path)
{
    Activity activity = activity_on_path(report->profile, activities, path);
    HotspotCharge charge = { .activity = activity,
                             .level = outermost_level(report->profile, path.level.site),
                             .callee = no_level,
                             .caller = no_level };

    charge.kind = activity == ACTIVITY_NONE ? HOTSPOT_LIBRARY : HOTSPOT_ACTIVITY;
    charge.key = activity == ACTIVITY_NONE ? function_key(report->profile, path.level.site)
                                           : key_of(NO_ID - KEY_ACTIVITY, activity);
    charge.worker = charge.level;
    return charge;
}

// In another binary than the own code, the name to give is the one that the binary was entered by:
// malloc, not _int_malloc. In the same binary it is the innermost function that was not inlined.
static CodeLevel find_worker(const Profile *profile, CallPath path, SiteId own, CodeLevel callee)
{
    ObjectId object = profile_site(profile, path.level.site)->object;
    SiteId entry = path.level.site;

    if (entry == own)
        return callee;
    while (object != profile_site(profile, own)->object && call_path_step_call(profile, &path) &&
           profile_site(profile, path.level.site)->object == object)
        entry = path.level.site;
    return outermost_level(profile, entry);
}

// A closure is often on the same line as the call that runs it, and recursion repeats a line.
static CodeLevel find_caller(const Report *report, CallPath path)
{
    const Frame *own = code_level_line(report->profile, path.level);

    while (call_path_step(report->profile, &path) && call_path_find_own(report, &path)) {
        const Frame *line = code_level_line(report->profile, path.level);

        if (!frame_has_line_of(own, line))
            return path.level;
    }
    return no_level;
}

HotspotCharge charge_of(const Report *report, const Activity *activities, CallPath path)
{
    CallPath outer = path;
    CodeLevel callee = no_level;

    while (!own_code_holds(report->own_code, outer.level)) {
        callee = outer.level;
        if (!call_path_step(report->profile, &outer))
            return charge_library(report, activities, path);
    }

    HotspotCharge charge = charge_own_code(report, outer.level);
    charge.callee = callee;
    charge.worker = callee.site == NO_ID
                        ? no_level
                        : find_worker(report->profile, path, outer.level.site, callee);
    charge.caller = find_caller(report, outer);
    return charge;
}
