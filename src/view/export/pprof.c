// The blame as a gzipped pprof profile, with each sample's cause as a label.
//
// Protocol buffers that follow one another read as one, so each row is packed and compressed as a
// message of its own and nothing is kept.
#include "report/call_path.h"
#include "report/counted.h"
#include "report/weight.h"
#include "view/export/cost.h"
#include "view/place.h"
#include "view/view.h"

#include <pprof.pb-c.h>
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8
#define MOST_INLINED 64
#define SAMPLED_VALUES 2

typedef struct {
    const View *view;
    CallPaths *paths;
    GString *out;
    z_stream gzip;
    GHashTable *strings;   // to its index
    GHashTable *functions; // the indexes of a name and a path, to its id
    bool *has_location;    // by site
    WholeCost samples, weight;
} PprofWriter;

static void compress_bytes(PprofWriter *writer, uint8_t *bytes, size_t size, int flush)
{
    uint8_t chunk[4096];

    writer->gzip.next_in = bytes;
    writer->gzip.avail_in = (uInt)size;
    do {
        writer->gzip.next_out = chunk;
        writer->gzip.avail_out = sizeof chunk;
        deflate(&writer->gzip, flush);
        g_string_append_len(writer->out, (char *)chunk, writer->gzip.next_out - chunk);
    } while (!writer->gzip.avail_out);
}

static void emit(PprofWriter *writer, Pprof__Profile part)
{
    part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);

    g_autofree uint8_t *bytes = g_malloc(pprof__profile__get_packed_size(&part));
    compress_bytes(writer, bytes, pprof__profile__pack(&part, bytes), Z_NO_FLUSH);
}

static int64_t string_index(PprofWriter *writer, const char *text)
{
    guint count = g_hash_table_size(writer->strings);
    gpointer index;

    if (!text)
        return 0;
    if (g_hash_table_lookup_extended(writer->strings, text, NULL, &index))
        return GPOINTER_TO_UINT(index);

    g_autofree char *printable = page_printable(text);
    emit(writer, (Pprof__Profile){ .n_string_table = 1, .string_table = &printable });
    g_hash_table_insert(writer->strings, g_strdup(text), GUINT_TO_POINTER(count));
    return count;
}

static uint64_t function_id(PprofWriter *writer, const char *name, const char *path)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;

    function.name = string_index(writer, name);
    function.filename = string_index(writer, path);

    gpointer key = GSIZE_TO_POINTER((gsize)function.name << 32 | (gsize)function.filename);
    function.id = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->functions, key));
    if (!function.id) {
        function.id = g_hash_table_size(writer->functions) + 1;
        g_hash_table_insert(writer->functions, key, GSIZE_TO_POINTER(function.id));
        emit(writer,
             (Pprof__Profile){ .n_function = 1, .function = &(Pprof__Function *){ &function } });
    }
    return function.id;
}

static size_t fill_lines(PprofWriter *writer, SiteId site, Pprof__Line *lines,
                         Pprof__Line **pointers)
{
    const Profile *profile = writer->view->profile;
    g_autofree char *routine = place_routine_name(profile, site);
    Place place = place_of(profile, site);
    size_t count = 0;

    do {
        bool inlined = place.inlined_at != NO_ID && place.function;

        pprof__line__init(pointers[count] = &lines[count]);
        lines[count].function_id =
            function_id(writer, inlined ? place.function : routine, place.path);
        lines[count].line = place.line;
    } while (++count < MOST_INLINED && place_step_out(profile, &place));
    return count;
}

static void add_location(PprofWriter *writer, SiteId site, GArray *ids)
{
    const Profile *profile = writer->view->profile;
    Pprof__Location location = PPROF__LOCATION__INIT;
    Pprof__Line lines[MOST_INLINED], *pointers[MOST_INLINED];

    location.id = (uint64_t)site + 1;
    g_array_append_val(ids, location.id);
    if (writer->has_location[site])
        return;
    writer->has_location[site] = true;
    location.mapping_id = (uint64_t)profile_site(profile, site)->object + 1;
    location.address = place_has_address(profile, site) ? profile_site(profile, site)->elf_addr : 0;
    location.n_line = fill_lines(writer, site, lines, location.line = pointers);
    emit(writer,
         (Pprof__Profile){ .n_location = 1, .location = &(Pprof__Location *){ &location } });
}

static GArray *add_locations(PprofWriter *writer, const Portion *portion)
{
    CallPath path = call_path_of(writer->paths, portion);
    GArray *ids = g_array_new(false, false, sizeof(uint64_t));

    do
        add_location(writer, path.level.site, ids);
    while (call_path_step_call(writer->view->profile, &path));
    return ids;
}

static Pprof__Label label_of(PprofWriter *writer, const char *key, const char *value)
{
    Pprof__Label label = PPROF__LABEL__INIT;

    label.key = string_index(writer, key);
    label.str = string_index(writer, value);
    return label;
}

// Any exact counts follow the samples and their weight.
static size_t count_values(const Report *report)
{
    size_t count = SAMPLED_VALUES;

    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        count += counted_knows(report, kind);
    return count;
}

static void add_work(PprofWriter *writer, SiteId site)
{
    const Report *report = writer->view->report;
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
    int64_t values[SAMPLED_VALUES + WORK_SHOWN] = { 0 };
    Pprof__Sample sample = PPROF__SAMPLE__INIT;

    add_location(writer, site, ids);
    sample.n_location_id = ids->len;
    sample.location_id = (uint64_t *)ids->data;
    sample.n_value = SAMPLED_VALUES;
    sample.value = values;
    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++)
        if (counted_knows(report, kind))
            values[sample.n_value++] = (int64_t)report->counted->of_site[site].of[kind];
    emit(writer, (Pprof__Profile){ .n_sample = 1, .sample = &(Pprof__Sample *){ &sample } });
}

static void add_sample(PprofWriter *writer, const Portion *portion)
{
    ThreadId thread = portion->tally->sample.thread;
    const char *name = thread == NO_ID ? NULL : profile_thread(writer->view->profile, thread)->name;
    g_autoptr(GArray) ids = add_locations(writer, portion);
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    Pprof__Label cause_label = label_of(
        writer, "cause", portion->culprit == NO_ID ? "unattributed" : cause_id(portion->cause));
    Pprof__Label thread_label = label_of(writer, "thread", name);

    sample.n_location_id = ids->len;
    sample.location_id = (uint64_t *)ids->data;
    sample.n_value = count_values(writer->view->report);
    sample.value = (int64_t[SAMPLED_VALUES + WORK_SHOWN]){
        (int64_t)cost_take(&writer->samples, portion->share),
        (int64_t)cost_take(&writer->weight, portion->share)
    };
    sample.n_label = thread_label.str ? 2 : 1;
    sample.label = (Pprof__Label *[]){ &cause_label, &thread_label };
    emit(writer, (Pprof__Profile){ .n_sample = 1, .sample = &(Pprof__Sample *){ &sample } });
}

static void add_samples(PprofWriter *writer)
{
    g_autoptr(GArray) portions = portions_of(writer->view->report);

    for (guint i = 0; i < portions->len; i++) {
        const Portion *portion = &g_array_index(portions, Portion, i);

        if (writer->view->chosen_sites[portion_site(portion)])
            add_sample(writer, portion);
    }
}

// Addresses are ELF addresses, so a mapping spans them all. It claims to be symbolised already,
// which keeps a reader from replacing the names with those of a rebuilt binary.
static void add_mapping(PprofWriter *writer, ObjectId id)
{
    const Object *object = profile_object(writer->view->profile, id);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;

    mapping.id = (uint64_t)id + 1;
    mapping.memory_limit = UINT64_MAX;
    mapping.filename = string_index(writer, object->path);
    mapping.build_id = string_index(writer, object->build_id);
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    emit(writer, (Pprof__Profile){ .n_mapping = 1, .mapping = &(Pprof__Mapping *){ &mapping } });
}

// Readers name the profile after its first mapping, so the hottest object goes first.
static void add_mappings(PprofWriter *writer)
{
    const GArray *totals = writer->view->report->objects;
    ObjectId hottest = totals->len ? g_array_index(totals, ObjectTotal, 0).object : NO_ID;

    if (hottest != NO_ID)
        add_mapping(writer, hottest);
    for (ObjectId id = 0; id < writer->view->profile->objects->len; id++)
        if (id != hottest)
            add_mapping(writer, id);
}

static Pprof__ValueType value_type(PprofWriter *writer, const char *type, const char *unit)
{
    Pprof__ValueType result = PPROF__VALUE_TYPE__INIT;

    result.type = string_index(writer, type);
    result.unit = string_index(writer, unit);
    return result;
}

static const char *weight_name(const Report *report)
{
    const char *name = weight_unit(report) == WEIGHT_NS ? "cpu" : report->event_name;

    return name ? name : "share";
}

static void add_header(PprofWriter *writer)
{
    const Report *report = writer->view->report;
    Pprof__ValueType samples = value_type(writer, "samples", "count");
    Pprof__ValueType weight = value_type(writer, weight_name(report), cost_unit(report));
    WholeCost period = writer->weight;

    emit(writer, (Pprof__Profile){
                     .n_sample_type = 2,
                     .sample_type = (Pprof__ValueType *[]){ &samples, &weight },
                     .duration_nanos = (int64_t)report->profile->run.wall_ns,
                     .period_type = &weight,
                     .period = (int64_t)cost_take(&period, 1 / (double)MAX(report->samples, 1)),
                 });
    for (guint i = 0; i < report->warnings->len; i++) {
        int64_t comment = string_index(writer, report->warnings->pdata[i]);

        emit(writer, (Pprof__Profile){ .n_comment = 1, .comment = &comment });
    }
}

// Readers show the last kind of value unless they are told otherwise.
static void add_counts(PprofWriter *writer)
{
    const Report *report = writer->view->report;
    const char *shown =
        report_only_counts(report) ? work_id(WORK_INSTRUCTIONS) : weight_name(report);

    for (WorkKind kind = 0; kind < WORK_SHOWN; kind++) {
        Pprof__ValueType type = value_type(writer, work_id(kind), "count");

        if (counted_knows(report, kind))
            emit(writer, (Pprof__Profile){ .n_sample_type = 1,
                                           .sample_type = &(Pprof__ValueType *){ &type } });
    }
    emit(writer, (Pprof__Profile){ .default_sample_type = string_index(writer, shown) });
    for (SiteId site = 0; site < report->profile->sites->len; site++)
        if (writer->view->chosen_sites[site] && report_blamed(report, site))
            add_work(writer, site);
}

void pprof_write(const View *view, GString *out)
{
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    g_autofree bool *has_location = g_new0(bool, view->profile->sites->len);
    g_autoptr(CallPaths) paths = call_paths_new(view->profile);
    PprofWriter writer = { view,
                           paths,
                           out,
                           .strings = strings,
                           .functions = functions,
                           .has_location = has_location,
                           .samples.total = report_counts_samples(view->report)
                                                ? (double)view->report->samples
                                                : 0,
                           .weight = cost_of_weight(view->report) };

    if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     ZLIB_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    string_index(&writer, ""); // the format wants it first
    add_header(&writer);
    add_mappings(&writer);
    add_samples(&writer);
    if (view->report->counted)
        add_counts(&writer);
    compress_bytes(&writer, NULL, 0, Z_FINISH);
    deflateEnd(&writer.gzip);
}
