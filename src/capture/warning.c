#include "capture/warning.h"

#include "base/units.h"
#include "capture/module.h"

#include <inttypes.h>

#define MIN_SYSTEM_SHARE 0.01

enum { MAX_NAMED = 3 };

typedef struct {
    const Object *object;
    uint64_t samples;
} Missing;

// In the order of the warning. `findable` is whether a copy from the recording host would help.
static const struct {
    const char *problem;
    bool findable;
} reasons[] = {
    { PROBLEM_FOREIGN, false },    { PROBLEM_MISMATCH, true },       { PROBLEM_ANOTHER_FILE, true },
    { PROBLEM_CHANGED, false },    { PROBLEM_GONE, false },          { PROBLEM_NOT_FOUND, true },
    { PROBLEM_UNREADABLE, true },  { PROBLEM_NOT_ELF, true },        { PROBLEM_GENERATED, false },
    { PROBLEM_NO_VMLINUX, false }, { PROBLEM_KERNEL_MODULE, false },
};

static int compare_most_sampled_first(gconstpointer a, gconstpointer b)
{
    const Missing *one = a, *other = b;

    return (one->samples < other->samples) - (one->samples > other->samples);
}

// Nearly every profile has a few samples in the kernel or the vDSO, which need no warning.
static bool is_worth_naming(Missing missing, uint64_t total_samples)
{
    bool of_system = missing.object->kind == OBJECT_KERNEL || missing.object->path[0] == '[';

    return missing.object->problem &&
           (!of_system || (double)missing.samples >= MIN_SYSTEM_SHARE * (double)total_samples);
}

static GArray *find_missing(const Profile *profile)
{
    GArray *all = g_array_new(false, false, sizeof(Missing));
    g_autofree uint64_t *samples = g_new0(uint64_t, profile->objects->len);
    uint64_t total = 0;

    for (guint i = 0; i < profile->tallies->len; i++) {
        const Tally *tally = profile->tallies->pdata[i];

        samples[profile_site(profile, tally->sample.site)->object] += tally->count;
        total += tally->count;
    }
    for (ObjectId id = 0; id < profile->objects->len; id++) {
        Missing missing = { profile_object(profile, id), samples[id] };

        if (is_worth_naming(missing, total))
            g_array_append_val(all, missing);
    }
    g_array_sort(all, compare_most_sampled_first);
    return all;
}

// Returns how many distinct paths have the problem.
static guint append_group(GString *text, const GArray *missing, const char *problem)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < missing->len; i++) {
        const Object *object = g_array_index(missing, Missing, i).object;

        if (g_str_equal(object->problem, problem) &&
            g_hash_table_add(paths, (gpointer)object->path) &&
            g_hash_table_size(paths) <= MAX_NAMED) {
            g_string_append(text, g_hash_table_size(paths) > 1 ? ", " : text->len ? "; " : "");
            g_string_append(text, object->path);
        }
    }
    guint count = g_hash_table_size(paths);
    if (count > MAX_NAMED)
        g_string_append_printf(text, " and %s more", units_count(count - MAX_NAMED).text);
    if (count)
        g_string_append_printf(text, " (%s)", problem);
    return count;
}

void warn_of_missing_code(Profile *profile, bool live)
{
    g_autoptr(GArray) missing = find_missing(profile);
    g_autoptr(GString) groups = g_string_new("");
    bool findable = false;

    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
        if (append_group(groups, missing, reasons[i].problem))
            findable |= reasons[i].findable && !live;
    }
    if (groups->len)
        profile_warn(
            profile, "Samples are counted but not explained where the code is unavailable: %s.%s",
            groups->str,
            findable ? " Copy the binaries that ran into a folder and pass --symfs DIR." : "");
}

// Outside a known function, such bytes are as likely to be data.
void warn_of_unknown_instructions(Profile *profile)
{
    const Site *first = NULL;
    uint64_t count = 0;

    for (SiteId id = 0; id < profile->sites->len; id++) {
        const Site *site = profile_site(profile, id);
        unsigned bits = profile_object(profile, site->object)->bits;

        if (site->length && site->function != NO_ID &&
            !insn_length(site->bytes, site->length, bits) && !count++)
            first = site;
    }
    if (first)
        profile_warn(profile,
                     "Instructions that are too new for unskid's decoder are shown as bytes: %s, "
                     "the first at 0x%" PRIx64 " in %s. Their samples count, but what they read, "
                     "write and cost is unknown.",
                     units_count(count).text, first->elf_addr,
                     profile_function(profile, first->function)->name
                         ?: profile_object(profile, first->object)->path);
}
