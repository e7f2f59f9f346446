#include "view/place.h"

#include "base/name.h"
#include "profile/source_map.h"

#include <inttypes.h>

#define LONG_NAME 60

Place place_of_frame(const Profile *profile, FrameId id)
{
    const Frame *frame = profile_frame(profile, id);

    return (Place){ .function = frame->function,
                    .path = frame->file == NO_ID ? NULL : profile_file(profile, frame->file)->path,
                    .file = frame->file,
                    .line = frame->line,
                    .inlined_at = frame->inlined_at };
}

Place place_of_level(const Profile *profile, CodeLevel level)
{
    Place place = { .file = NO_ID, .inlined_at = NO_ID };

    if (level.frame != NO_ID)
        place = place_of_frame(profile, level.frame);
    place.function = code_level_function(profile, level);
    return place;
}

Place place_of(const Profile *profile, SiteId site)
{
    return place_of_level(profile, (CodeLevel){ site, profile_site(profile, site)->frame });
}

bool place_step_out(const Profile *profile, Place *place)
{
    if (place->inlined_at == NO_ID)
        return false;
    *place = place_of_frame(profile, place->inlined_at);
    return true;
}

Place place_in_own_code(const Profile *profile, Place place)
{
    while (source_is_system_header(place.path) && place_step_out(profile, &place))
        continue;
    return place;
}

// A frame comes after the call that it was inlined into, so the later call is never the outer one.
Place place_enclosing(const Profile *profile, Place place, Place other)
{
    while (place.inlined_at != other.inlined_at && place.inlined_at != NO_ID) {
        bool is_deeper = other.inlined_at == NO_ID || place.inlined_at > other.inlined_at;

        place_step_out(profile, is_deeper ? &place : &other);
    }
    return place;
}

const char *place_base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;

    if (!path)
        return "[unknown]";
    return slash && slash[1] ? slash + 1 : path;
}

const Object *place_object(const Profile *profile, SiteId site)
{
    return profile_object(profile, profile_site(profile, site)->object);
}

bool place_has_address(const Profile *profile, SiteId site)
{
    const ListingRow *row = profile_listing_row(profile, site);

    return !row || row->has_address;
}

const char *place_source_text(const Profile *profile, Place place)
{
    const char *text = profile_source_text(profile, place.file, place.line);

    return text ? text + strspn(text, " \t") : NULL;
}

const char *place_source_problem(const Profile *profile, FileId file)
{
    SourceState state = file == NO_ID ? SOURCE_READ : profile_file(profile, file)->state;

    if (state == SOURCE_READ)
        return NULL;
    return state == SOURCE_MISSING ? "source not found" : "source changed since it was compiled";
}

char *place_routine_name(const Profile *profile, SiteId site)
{
    const Site *at = profile_site(profile, site);
    const Object *object = profile_object(profile, at->object);
    const char *name = profile_function_name(profile, site);

    if (name)
        return g_strdup(name);
    if (object->kind == OBJECT_LISTING && !object->path)
        return g_strdup("[listing]");
    if (at->function == NO_ID || object->kind == OBJECT_LISTING)
        return g_strdup(place_base_name(object->path));
    return g_strdup_printf("%s+0x%" PRIx64, place_base_name(object->path),
                           profile_function(profile, at->function)->elf_addr);
}

char *place_routine_label(const Profile *profile, SiteId site)
{
    g_autofree char *name = place_routine_name(profile, site);

    return strlen(name) > LONG_NAME ? name_shorten(name) : g_steal_pointer(&name);
}

char *place_label(Place place)
{
    GString *label = g_string_new(NULL);

    if (place.function) {
        g_autofree char *name = name_shorten(place.function);

        g_string_append_printf(label, "%s%s", name,
                               g_str_has_suffix(name, "operator()") ? "" : "()");
    }
    if (place.path && place.line)
        g_string_append_printf(label, "%s%s:%u", label->len ? "  " : "",
                               place_base_name(place.path), place.line);
    return g_string_free(label, false);
}

char *place_level_label(const Profile *profile, SiteId site, Place place)
{
    const ListingRow *row = profile_listing_row(profile, site);
    const Site *at = profile_site(profile, site);
    g_autofree char *label = place_label(place);
    const char *gap = *label ? "  " : "";

    if (place.path && place.line)
        return g_steal_pointer(&label);
    if (place.function && place_object(profile, site)->kind == OBJECT_JIT)
        return g_strdup_printf("%s  0x%" PRIx64, place.function, at->elf_addr);
    if (row)
        return g_strdup_printf("%s%sline %u of the listing", label, gap, row->line);
    return g_strdup_printf("%s%s%s+0x%" PRIx64, label, gap,
                           place_base_name(profile_object(profile, at->object)->path),
                           at->elf_addr);
}

char *place_site_label(const Profile *profile, SiteId site)
{
    return place_level_label(profile, site, place_of(profile, site));
}
