#include "analysis/diff/places.h"

#include "report/shares.h"

#include <inttypes.h>

typedef struct {
    const Profile *profile;
    GHashTable *first_lines;  // function_in_file() to its lowest line
    GHashTable *other_builds; // the build ids that the other profile has
} PlaceNamer;

static char *function_in_file(const Frame *frame)
{
    return g_strdup_printf("%u %s", frame->file, frame->function ? frame->function : "");
}

static GHashTable *find_first_lines(const Profile *profile)
{
    GHashTable *first_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (FrameId id = 0; id < profile->frames->len; id++) {
        const Frame *frame = profile_frame(profile, id);
        g_autofree char *key = function_in_file(frame);
        guint first = GPOINTER_TO_UINT(g_hash_table_lookup(first_lines, key));

        if (frame->line && (!first || frame->line < first))
            g_hash_table_insert(first_lines, g_steal_pointer(&key), GUINT_TO_POINTER(frame->line));
    }
    return first_lines;
}

static GHashTable *find_builds(const Profile *profile)
{
    GHashTable *builds = g_hash_table_new(g_str_hash, g_str_equal);

    for (ObjectId id = 0; id < profile->objects->len; id++)
        if (profile_object(profile, id)->build_id)
            g_hash_table_add(builds, (gpointer)profile_object(profile, id)->build_id);
    return builds;
}

static PlaceNamer namer_new(const Profile *profile, const Profile *other)
{
    return (PlaceNamer){ profile, find_first_lines(profile), find_builds(other) };
}

static void namer_clear(PlaceNamer *namer)
{
    g_hash_table_unref(namer->first_lines);
    g_hash_table_unref(namer->other_builds);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlaceNamer, namer_clear)

// Compilers name their clones of a function differently from one build to the next.
static char *without_clone_suffix(const char *name)
{
    static const char *const suffixes[] = { " [clone ", ".constprop.", ".isra.", ".part.",
                                            ".cold",    ".lto_priv.",  ".llvm." };
    char *result = g_strdup(name);

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(result, suffixes[i]);

        if (suffix)
            *suffix = '\0';
    }
    return result;
}

// The program itself may have another name in the other profile.
static char *name_object(const Profile *profile, const Object *object)
{
    g_autofree char *name = g_path_get_basename(object->path ? object->path : "?");

    return g_strcmp0(name, profile->run.program) ? g_steal_pointer(&name) : g_strdup("");
}

static void name_function(const PlaceNamer *namer, const Frame *frame, DiffPlace *place)
{
    const Site *site = profile_site(namer->profile, place->site);
    const Object *object = profile_object(namer->profile, site->object);
    const char *name = frame && frame->function
                           ? frame->function
                           : profile_function_name(namer->profile, place->site);

    place->is_object = !name && !frame &&
                       (site->function == NO_ID || !object->build_id ||
                        !g_hash_table_contains(namer->other_builds, object->build_id));
    if (name)
        place->function = without_clone_suffix(name);
    else if (place->is_object || frame)
        place->function = name_object(namer->profile, object);
    else
        place->function =
            g_strdup_printf("%s+%" PRIx64, object->build_id,
                            profile_function(namer->profile, site->function)->elf_addr);
}

// Lines count from the function's first, so that an edit above it changes nothing.
static void name_line(const PlaceNamer *namer, const Frame *frame, DiffPlace *place)
{
    g_autofree char *key = function_in_file(frame);
    guint position = frame->line - GPOINTER_TO_UINT(g_hash_table_lookup(namer->first_lines, key));
    g_autofree char *text = g_strdup(profile_source_text(namer->profile, frame->file, frame->line));

    place->keys[MATCH_EDITED] = g_strdup_printf("%s\n%u", place->function, position);
    if (text)
        place->keys[MATCH_MOVED] = g_strconcat(place->function, "\n", g_strstrip(text), NULL);
    place->keys[MATCH_EXACT] = g_strconcat(place->keys[MATCH_EDITED], "\n", text, NULL);
}

static DiffPlace *place_new(const PlaceNamer *namer, SiteId site)
{
    const Frame *frame = profile_source_frame(namer->profile, site);
    DiffPlace *place = g_new0(DiffPlace, 1);

    place->site = site;
    name_function(namer, frame, place);
    if (frame)
        name_line(namer, frame, place);
    else
        place->keys[MATCH_EXACT] = g_strdup(place->function);
    return place;
}

static void place_free(DiffPlace *place)
{
    for (Match match = 0; match < MATCH_COUNT; match++)
        g_free(place->keys[match]);
    g_free(place->function);
    g_free(place);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiffPlace, place_free)

static int compare_places(gconstpointer a, gconstpointer b)
{
    const DiffPlace *one = *(DiffPlace *const *)a, *other = *(DiffPlace *const *)b;

    return compare_shares(one->share, other->share);
}

GPtrArray *diff_places(const Report *report, const Profile *other)
{
    g_auto(PlaceNamer) namer = namer_new(report->profile, other);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *places = g_ptr_array_new_with_free_func((GDestroyNotify)place_free);

    for (guint i = 0; i < report->flows->len; i++) {
        const Flow *flow = &g_array_index(report->flows, Flow, i);
        g_autoptr(DiffPlace) fresh = place_new(&namer, flow->culprit);
        DiffPlace *place = g_hash_table_lookup(known, fresh->keys[MATCH_EXACT]);

        if (!place) {
            g_ptr_array_add(places, place = g_steal_pointer(&fresh));
            g_hash_table_insert(known, place->keys[MATCH_EXACT], place);
        }
        place->share += flow->share;
        place->cause_shares[flow->cause] += flow->share;
    }
    g_ptr_array_sort(places, compare_places);
    return places;
}

static const char *identity_of(const DiffPlace *place, bool by_line)
{
    if (!by_line)
        return place->function;
    return place->keys[place->keys[MATCH_MOVED] ? MATCH_MOVED : MATCH_EXACT];
}

static GHashTable *find_identities(const Profile *profile, const Profile *other, bool by_line)
{
    g_auto(PlaceNamer) namer = namer_new(profile, other);
    GHashTable *identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (SiteId site = 0; site < profile->sites->len; site++) {
        g_autoptr(DiffPlace) place = place_new(&namer, site);

        // Any two stripped programs would pass for each other.
        if (!by_line || *place->function)
            g_hash_table_add(identities, g_strdup(identity_of(place, by_line)));
    }
    return identities;
}

double diff_shared_blame(const Report *report, const Profile *other, bool by_line)
{
    g_autoptr(GPtrArray) places = diff_places(report, other);
    g_autoptr(GHashTable) identities = find_identities(other, report->profile, by_line);
    double share = 0;

    for (guint i = 0; i < places->len; i++) {
        const DiffPlace *place = places->pdata[i];

        if (g_hash_table_contains(identities, identity_of(place, by_line)))
            share += place->share;
    }
    return share;
}
