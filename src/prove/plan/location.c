#include "prove/plan/location.h"

#include "base/error.h"

typedef struct {
    char *name;
    uint64_t number;
    bool is_line;
} Location;

static void location_clear(Location *location)
{
    g_free(location->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Location, location_clear)

// A C++ name may hold both separators, so the last one counts.
static bool parse(const char *text, Location *location, GError **error)
{
    const char *colon = strrchr(text, ':'), *plus = strrchr(text, '+');
    const char *separator = !colon || (plus && plus > colon) ? plus : colon;
    bool hex = separator && separator == plus && g_ascii_strncasecmp(plus + 1, "0x", 2) == 0;

    if (!separator || separator == text ||
        !g_ascii_string_to_unsigned(separator + (hex ? 3 : 1), hex ? 16 : 10, separator == colon,
                                    UINT64_MAX, &location->number, NULL))
        return error_set(
            error, ERROR_USAGE,
            "--prove-at takes FILE:LINE, FUNCTION+OFFSET or OBJECT+0xADDRESS, not '%s'", text);
    location->name = g_strndup(text, (size_t)(separator - text));
    location->is_line = separator == colon;
    return true;
}

bool location_check(const char *text, GError **error)
{
    g_auto(Location) location = { 0 };

    return parse(text, &location, error);
}

static bool path_ends_with(const char *path, const char *name)
{
    while (g_str_has_prefix(name, "./"))
        name += 2;
    if (!path || !g_str_has_suffix(path, name))
        return false;
    return strlen(path) == strlen(name) || path[strlen(path) - strlen(name) - 1] == '/';
}

// A demangled name need not be given with its parameters.
static bool names_function(const char *function, const char *name)
{
    return function && g_str_has_prefix(function, name) && strchr("(@", function[strlen(name)]);
}

// 2 if the site is there, 1 if it was inlined there, else 0.
static int match(const Profile *profile, const Site *site, const Location *location)
{
    const Function *function =
        site->function == NO_ID ? NULL : profile_function(profile, site->function);

    for (FrameId id = site->frame; location->is_line && id != NO_ID;
         id = profile_frame(profile, id)->inlined_at) {
        const Frame *frame = profile_frame(profile, id);

        if (frame->line == location->number && frame->file != NO_ID &&
            path_ends_with(profile_file(profile, frame->file)->path, location->name))
            return id == site->frame ? 2 : 1;
    }
    if (location->is_line)
        return 0;
    if (function && site->elf_addr - function->elf_addr == location->number &&
        names_function(function->name, location->name))
        return 2;
    return site->elf_addr == location->number &&
           path_ends_with(profile_object(profile, site->object)->path, location->name);
}

static bool choose_address(const void *context, Binary *binary, const char *path,
                           uint64_t *elf_addr)
{
    const Location *location = context;

    if (location->is_line)
        return lines_address_of(binary_lines(binary), path_ends_with, location->name,
                                location->number, elf_addr);
    *elf_addr = location->number;
    if (path_ends_with(path, location->name))
        return binary_holds(binary, *elf_addr);
    return symbols_find_function(binary_symbols(binary), names_function, location->name, elf_addr);
}

void location_capture(const char *text, const Profile *profile, Capture *capture)
{
    g_auto(Location) location = { 0 };

    if (!parse(text, &location, NULL) || !location.name)
        return;
    for (SiteId site = 0; site < profile->sites->len; site++) {
        if (match(profile, profile_site(profile, site), &location))
            return;
    }
    capture_add_chosen_function(capture, choose_address, &location);
}

// Blame, with a head start of a few points for the kinds of instruction that can be slow.
double location_suspicion(const Report *report, SiteId site)
{
    const Blamed *blamed = report_blamed(report, site);
    double score = blamed ? blamed->share + blamed->raw_share / 1000 : 0;
    Insn insn;

    if (!profile_decode(report->profile, site, &insn))
        return score;
    if (insn.locked || insn.op > OP_BRANCH)
        return score + 0.03;
    return score + (insn.loads || insn.stores ? 0.02 : insn.flow == FLOW_CONDITIONAL ? 0.01 : 0);
}

SiteId location_find(const Report *report, const char *text, GError **error)
{
    const Profile *profile = report->profile;
    g_auto(Location) location = { 0 };
    SiteId best = NO_ID;
    double best_score = 0;

    if (!parse(text, &location, error) || !location.name)
        return NO_ID;
    for (SiteId site = 0; site < profile->sites->len; site++) {
        int closeness = match(profile, profile_site(profile, site), &location);
        double score = closeness ? 2 * closeness + location_suspicion(report, site) : 0;

        if (score > best_score) {
            best = site;
            best_score = score;
        }
    }
    if (best == NO_ID)
        error_set(
            error, ERROR_FAILED, "%s",
            location.is_line
                ? "no line table of the program or its libraries has code from that file and line"
                : "no instruction of the program or its libraries starts there");
    return best;
}
