#include "analysis/diff/places.h"

#include "report/counted.h"
#include "report/shares.h"

#include <inttypes.h>

// The ways to match two places, from the surest.
typedef enum {
    MATCH_EXACT,  // function, text and position in the function
    MATCH_MOVED,  // function and text
    MATCH_EDITED, // function and position
    MATCH_COUNT,
} Match;

typedef struct {
    char *function;          // or what stands for it
    char *keys[MATCH_COUNT]; // NULL where that way does not apply
    bool is_object;
    double weight;
    uint32_t number; // NO_ID until it is matched
} DiffPlace;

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

static bool is_in_both(const PlaceNamer *namer, const Object *object)
{
    return object->build_id && g_hash_table_contains(namer->other_builds, object->build_id);
}

static void name_function(const PlaceNamer *namer, const Spot *spot, const Frame *frame,
                          DiffPlace *place)
{
    const Site *site = profile_site(namer->profile, spot->site);
    const Object *object = profile_object(namer->profile, site->object);
    const char *name = frame && frame->function ? frame->function
                                                : profile_function_name(namer->profile, spot->site);

    place->is_object = !name && !frame && (site->function == NO_ID || !is_in_both(namer, object));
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

// In a binary that has not been rebuilt, a line's number is enough.
static DiffPlace *place_new(const PlaceNamer *namer, const Spot *spot)
{
    const Profile *profile = namer->profile;
    const Frame *frame = spot->frame == NO_ID ? NULL : profile_frame(profile, spot->frame);
    DiffPlace *place = g_new0(DiffPlace, 1);

    place->number = NO_ID;
    name_function(namer, spot, frame, place);
    if (spot->name)
        place->keys[MATCH_EXACT] = g_strconcat("\n", spot->name, NULL);
    else if (!frame || !frame->line)
        place->keys[MATCH_EXACT] = g_strdup(place->function);
    else if (is_in_both(namer, profile_object(profile, profile_site(profile, spot->site)->object)))
        place->keys[MATCH_EXACT] = g_strdup_printf("%s\n:%u", place->function, frame->line);
    else
        name_line(namer, frame, place);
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

Spot spot_at_line(const Profile *profile, SiteId site, double weight)
{
    return (Spot){ site,
                   profile_source_frame(profile, site) ? profile_site(profile, site)->frame : NO_ID,
                   .weight = weight };
}

// The places of one side.
typedef struct {
    GPtrArray *all; // DiffPlace *, heaviest first
    DiffPlace **of_spot;
} Places;

static int compare_places(gconstpointer a, gconstpointer b)
{
    const DiffPlace *one = *(DiffPlace *const *)a, *other = *(DiffPlace *const *)b;

    return compare_shares(one->weight, other->weight);
}

static Places places_of(const Profile *profile, const Profile *other, const GArray *spots)
{
    g_auto(PlaceNamer) namer = namer_new(profile, other);
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    Places places = { g_ptr_array_new_with_free_func((GDestroyNotify)place_free),
                      g_new(DiffPlace *, spots->len) };

    for (guint i = 0; i < spots->len; i++) {
        const Spot *spot = &g_array_index(spots, Spot, i);
        g_autoptr(DiffPlace) fresh = place_new(&namer, spot);
        DiffPlace *place = g_hash_table_lookup(known, fresh->keys[MATCH_EXACT]);

        if (!place) {
            g_ptr_array_add(places.all, place = g_steal_pointer(&fresh));
            g_hash_table_insert(known, place->keys[MATCH_EXACT], place);
        }
        place->weight += spot->weight;
        places.of_spot[i] = place;
    }
    g_ptr_array_sort(places.all, compare_places);
    return places;
}

// Gives one new number to each pair that matches in this way.
static void pair_off(const GPtrArray *old_places, const GPtrArray *new_places, Match match,
                     uint32_t *count)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = new_places->len; i--;) {
        DiffPlace *place = new_places->pdata[i];

        if (place->number == NO_ID && place->keys[match])
            g_hash_table_insert(unmatched, place->keys[match], place);
    }
    for (guint i = 0; i < old_places->len; i++) {
        DiffPlace *place = old_places->pdata[i];
        DiffPlace *twin = place->number == NO_ID && place->keys[match]
                              ? g_hash_table_lookup(unmatched, place->keys[match])
                              : NULL;

        if (twin && twin->number == NO_ID)
            place->number = twin->number = (*count)++;
    }
}

uint32_t places_match(const Report *const reports[SIDE_COUNT], GArray *const spots[SIDE_COUNT])
{
    Places places[SIDE_COUNT];
    uint32_t count = 0;

    for (Side side = 0; side < SIDE_COUNT; side++)
        places[side] = places_of(reports[side]->profile, reports[!side]->profile, spots[side]);
    for (Match match = 0; match < MATCH_COUNT; match++)
        pair_off(places[SIDE_OLD].all, places[SIDE_NEW].all, match, &count);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < spots[side]->len; i++) {
            DiffPlace *place = places[side].of_spot[i];

            if (place->number == NO_ID)
                place->number = count++;
            g_array_index(spots[side], Spot, i).place = place->number;
            g_array_index(spots[side], Spot, i).is_object = place->is_object;
        }
        g_ptr_array_unref(places[side].all);
        g_free(places[side].of_spot);
    }
    return count;
}

static char *identity_of(const PlaceNamer *namer, SiteId site, bool by_line)
{
    Spot spot = spot_at_line(namer->profile, site, 0);
    g_autoptr(DiffPlace) place = place_new(namer, &spot);

    if (!by_line)
        return g_steal_pointer(&place->function);
    return g_steal_pointer(&place->keys[place->keys[MATCH_MOVED] ? MATCH_MOVED : MATCH_EXACT]);
}

static GHashTable *find_identities(const Profile *profile, const Profile *other, bool by_line)
{
    g_auto(PlaceNamer) namer = namer_new(profile, other);
    GHashTable *identities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (SiteId site = 0; site < profile->sites->len; site++)
        g_hash_table_add(identities, identity_of(&namer, site, by_line));
    if (!by_line) // any two stripped programs would pass for each other
        g_hash_table_remove(identities, "");
    return identities;
}

static double heat_of(const Report *report, const Blamed *blamed)
{
    if (!report_only_counts(report))
        return blamed->share;
    return (double)report->counted->of_site[blamed->site].of[WORK_INSTRUCTIONS] /
           (double)report->counted->total.of[WORK_INSTRUCTIONS];
}

double places_shared(const Report *report, const Profile *other, bool by_line)
{
    g_auto(PlaceNamer) namer = namer_new(report->profile, other);
    g_autoptr(GHashTable) identities = find_identities(other, report->profile, by_line);
    double share = 0;

    for (guint i = 0; i < report->instructions->len; i++) {
        const Blamed *blamed = &g_array_index(report->instructions, Blamed, i);
        g_autofree char *identity = identity_of(&namer, blamed->site, by_line);

        if (g_hash_table_contains(identities, identity))
            share += heat_of(report, blamed);
    }
    return share;
}
