#include "profile/profile.h"

// Up to four words that identify a row.
typedef struct {
    uint64_t words[4];
} Key;

struct ProfileIndex {
    GStringChunk *strings;
    GPtrArray *sites_by_object;                         // GHashTable: elf_addr to id + 1
    GHashTable *frames, *stacks, *lines, *regions;      // Key to id + 1
    GHashTable *tallies, *branches, *distinct_warnings; // sets of rows
    GArray *counts;                                     // uint32_t: id + 1, by site and part
};

static guint key_hash(gconstpointer data)
{
    const Key *key = data;
    uint64_t hash = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(key->words); i++)
        hash = (hash ^ hash >> 29 ^ key->words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Key)) == 0;
}

static guint tally_hash(gconstpointer data)
{
    const Sample *sample = data;

    return key_hash(&(Key){ { sample->site, sample->stack, sample->thread,
                              (uint64_t)sample->event << 8 | sample->kind } });
}

static gboolean tally_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Sample)) == 0;
}

static guint branch_hash(gconstpointer data)
{
    const Branch *branch = data;

    return key_hash(&(Key){ { branch->from, branch->to } });
}

static gboolean branch_equal(gconstpointer a, gconstpointer b)
{
    const Branch *one = a, *other = b;

    return one->from == other->from && one->to == other->to;
}

static GHashTable *new_key_table(void)
{
    return g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
}

static struct ProfileIndex *index_new(void)
{
    struct ProfileIndex *index = g_new(struct ProfileIndex, 1);

    *index = (struct ProfileIndex){
        .strings = g_string_chunk_new(1 << 16),
        .sites_by_object = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
        .frames = new_key_table(),
        .stacks = new_key_table(),
        .lines = new_key_table(),
        .regions = new_key_table(),
        .tallies = g_hash_table_new(tally_hash, tally_equal),
        .branches = g_hash_table_new(branch_hash, branch_equal),
        .counts = g_array_new(false, true, sizeof(uint32_t)),
        .distinct_warnings = g_hash_table_new(NULL, NULL),
    };
    return index;
}

static void index_free(struct ProfileIndex *index)
{
    GHashTable *tables[] = { index->frames,           index->stacks,  index->lines,
                             index->regions,          index->tallies, index->branches,
                             index->distinct_warnings };

    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_ptr_array_unref(index->sites_by_object);
    g_array_unref(index->counts);
    g_string_chunk_free(index->strings);
    g_free(index);
}

static GArray *new_table(size_t row_size)
{
    return g_array_new(false, true, (guint)row_size);
}

Profile *profile_new(Origin origin)
{
    Profile *profile = g_new(Profile, 1);

    *profile = (Profile){
        .run = { .origin = origin, .wait_status = -1 },
        .machine = machine_typical(),
        .events = new_table(sizeof(Event)),
        .threads = new_table(sizeof(Thread)),
        .objects = new_table(sizeof(Object)),
        .functions = new_table(sizeof(Function)),
        .files = new_table(sizeof(SourceFile)),
        .source_lines = new_table(sizeof(SourceLine)),
        .frames = new_table(sizeof(Frame)),
        .sites = new_table(sizeof(Site)),
        .listing = new_table(sizeof(ListingRow)),
        .stacks = new_table(sizeof(Stack)),
        .tallies = g_ptr_array_new_with_free_func(g_free),
        .branches = g_ptr_array_new_with_free_func(g_free),
        .data_sources = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .windows = new_table(sizeof(Window)),
        .regions = new_table(sizeof(Region)),
        .repeats = new_table(sizeof(Repeat)),
        .types = types_new(),
        .operands = new_table(sizeof(SiteOperand)),
        .allocations = new_table(sizeof(Allocation)),
        .kernel_samples = new_table(sizeof(KernelSamples)),
        .thread_io = new_table(sizeof(ThreadIo)),
        .paces = new_table(sizeof(Pace)),
        .timings = new_table(sizeof(InsnTiming)),
        .counts = new_table(sizeof(Count)),
        .observations = new_table(sizeof(Observation)),
        .experiments = new_table(sizeof(Experiment)),
        .warnings = g_ptr_array_new(),
        .index = index_new(),
    };
    return profile;
}

void profile_free(Profile *profile)
{
    GArray *tables[] = { profile->events,    profile->threads, profile->objects,
                         profile->functions, profile->files,   profile->source_lines,
                         profile->frames,    profile->sites,   profile->listing,
                         profile->stacks,    profile->windows, profile->regions };

    for (size_t i = 0; i < profile->windows->len; i++)
        g_bytes_unref(profile_window(profile, i)->trace);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_array_unref(profile->repeats);
    types_clear(&profile->types);
    g_array_unref(profile->operands);
    g_array_unref(profile->allocations);
    g_array_unref(profile->kernel_samples);
    g_array_unref(profile->thread_io);
    g_array_unref(profile->paces);
    g_array_unref(profile->timings);
    g_array_unref(profile->counts);
    g_array_unref(profile->observations);
    g_array_unref(profile->experiments);
    g_ptr_array_unref(profile->tallies);
    g_ptr_array_unref(profile->branches);
    g_hash_table_unref(profile->data_sources);
    g_ptr_array_unref(profile->warnings);
    index_free(profile->index);
    g_free(profile);
}

const char *profile_intern(Profile *profile, const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(profile->index->strings, valid);
}

void profile_warn(Profile *profile, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);

    gpointer warning = (gpointer)profile_intern(profile, text);
    if (g_hash_table_add(profile->index->distinct_warnings, warning))
        g_ptr_array_add(profile->warnings, warning);
}

static uint32_t append(GArray *table, const void *row)
{
    return g_array_append_vals(table, row, 1)->len - 1;
}

static uint32_t find_id(GHashTable *index, gconstpointer key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(index, key)) - 1;
}

static uint32_t append_once(GArray *table, const void *row, GHashTable *index, Key key)
{
    uint32_t id = find_id(index, &key);

    if (id == NO_ID) {
        id = append(table, row);
        g_hash_table_insert(index, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(id + 1));
    }
    return id;
}

EventId profile_add_event(Profile *profile, const char *name, EventKind kind)
{
    return append(profile->events, &(Event){ .name = profile_intern(profile, name), .kind = kind });
}

ThreadId profile_add_thread(Profile *profile, Thread thread)
{
    thread.name = profile_intern(profile, thread.name);
    return append(profile->threads, &thread);
}

ObjectId profile_add_object(Profile *profile, Object object)
{
    object.path = profile_intern(profile, object.path);
    object.build_id = profile_intern(profile, object.build_id);
    object.problem = profile_intern(profile, object.problem);
    g_ptr_array_add(profile->index->sites_by_object, g_hash_table_new(NULL, NULL));
    return append(profile->objects, &object);
}

FunctionId profile_add_function(Profile *profile, Function function)
{
    function.name = profile_intern(profile, function.name);
    return append(profile->functions, &function);
}

FileId profile_add_file(Profile *profile, SourceFile file)
{
    file.path = profile_intern(profile, file.path);
    file.sha256 = profile_intern(profile, file.sha256);
    return append(profile->files, &file);
}

SiteId profile_add_site(Profile *profile, Site site)
{
    SiteId id = append(profile->sites, &site);

    g_hash_table_insert(profile->index->sites_by_object->pdata[site.object],
                        GSIZE_TO_POINTER(site.elf_addr), GUINT_TO_POINTER(id + 1));
    return id;
}

void profile_add_operand(Profile *profile, SiteOperand operand)
{
    operand.variable = profile_intern(profile, operand.variable);
    operand.via = profile_intern(profile, operand.via);
    append(profile->operands, &operand);
}

void profile_add_kernel_samples(Profile *profile, KernelSamples samples)
{
    samples.function = profile_intern(profile, samples.function);
    append(profile->kernel_samples, &samples);
}

void profile_add_experiment(Profile *profile, Experiment experiment)
{
    experiment.location = profile_intern(profile, experiment.location);
    experiment.detail = profile_intern(profile, experiment.detail);
    append(profile->experiments, &experiment);
}

void profile_add_window(Profile *profile, Window window)
{
    append(profile->windows, &window);
}

FrameId profile_add_frame(Profile *profile, Frame frame)
{
    frame.function = profile_intern(profile, frame.function);
    return append_once(
        profile->frames, &frame, profile->index->frames,
        (Key){ { (uintptr_t)frame.function, frame.file, frame.line, frame.inlined_at } });
}

StackId profile_add_stack(Profile *profile, Stack stack)
{
    return append_once(profile->stacks, &stack, profile->index->stacks,
                       (Key){ { stack.call, stack.caller } });
}

void profile_add_source_line(Profile *profile, SourceLine line)
{
    line.text = profile_intern(profile, line.text);
    append_once(profile->source_lines, &line, profile->index->lines,
                (Key){ { line.file, line.line } });
}

void profile_add_region(Profile *profile, Region region)
{
    uint64_t kind = (uint64_t)region.space << 16 | region.kind << 1 | region.huge_pages;

    region.name = profile_intern(profile, region.name);
    append_once(profile->regions, &region, profile->index->regions,
                (Key){ { kind, region.start, region.end, (uintptr_t)region.name } });
}

static void *find_or_add(GPtrArray *table, GHashTable *index, const void *blank, size_t size)
{
    void *row = g_hash_table_lookup(index, blank);

    if (!row) {
        row = g_memdup2(blank, size);
        g_ptr_array_add(table, row);
        g_hash_table_add(index, row);
    }
    return row;
}

void profile_add_samples(Profile *profile, Sample sample, uint64_t count, double weight)
{
    Tally *tally = find_or_add(profile->tallies, profile->index->tallies,
                               &(Tally){ .sample = sample }, sizeof(Tally));

    tally->count += count;
    tally->weight += weight;
    profile_event(profile, sample.event)->samples += count;
}

void profile_add_branch(Profile *profile, SiteId from, SiteId to, bool mispredicted)
{
    Branch *branch = find_or_add(profile->branches, profile->index->branches,
                                 &(Branch){ .from = from, .to = to }, sizeof(Branch));

    branch->count++;
    branch->mispredicted += mispredicted;
}

void profile_add_count(Profile *profile, Count count)
{
    GArray *index = profile->index->counts;
    guint position = count.site * PART_COUNT + count.part;

    if (position >= index->len)
        g_array_set_size(index, position + 1);
    uint32_t *id = &g_array_index(index, uint32_t, position);
    if (!*id) {
        *id = append(profile->counts, &count) + 1;
        return;
    }
    Count *row = &g_array_index(profile->counts, Count, *id - 1);
    row->executions += count.executions;
    row->taken += count.taken;
    row->faults += count.faults;
}

void profile_add_observation(Profile *profile, Observation observation)
{
    observation.event = profile_intern(profile, observation.event);
    append(profile->observations, &observation);
}

SiteId profile_find_site(const Profile *profile, ObjectId object, uint64_t elf_addr)
{
    return find_id(profile->index->sites_by_object->pdata[object], GSIZE_TO_POINTER(elf_addr));
}

const char *profile_source_text(const Profile *profile, FileId file, uint32_t line)
{
    uint32_t id = find_id(profile->index->lines, &(Key){ { file, line } });

    return id == NO_ID ? NULL : g_array_index(profile->source_lines, SourceLine, id).text;
}
