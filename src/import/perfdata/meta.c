#include "import/perfdata/meta.h"

#include "base/error.h"
#include "import/perfdata/stream.h"
#include "profile/command_line.h"

#define BUILD_ID_FIELD_BYTES 24
#define MISC_BUILD_ID_SIZE (1u << 15)
#define UPDATE_NAME 2
#define COMM_BYTES 15 // the kernel cuts a thread's name to this
#define MAX_COMMAND_WORDS 4096

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_ARCH = 6,
    FEATURE_CPUDESC = 8,
    FEATURE_CMDLINE = 11,
    FEATURE_EVENT_DESC = 12,
    FEATURE_STAT = 19,
};

void perfdata_meta_clear(PerfdataMeta *meta)
{
    g_clear_pointer(&meta->perf_command, g_ptr_array_unref);
}

bool perfdata_meta_add_event(PerfdataMeta *meta, Cursor attr, Cursor ids, GError **error)
{
    struct perf_event_attr known = { 0 };

    if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
        return error_set(error, ERROR_BAD_INPUT, "the description of an event is damaged");
    if (meta->profile->events->len == PERFDATA_MAX_EVENTS)
        return error_set(error, ERROR_BAD_INPUT, "it has more than the limit of %u events",
                         PERFDATA_MAX_EVENTS);
    // The structure only grows: an older one ends early, and a newer one's tail is of no use here.
    memcpy(&known, attr.at, MIN(cursor_left(&attr), sizeof known));

    EventId event = perf_feed_add_event(meta->feed, &known, NULL);
    while (cursor_left(&ids))
        perf_feed_add_id(meta->feed, event, cursor_u64(&ids));
    if (!meta->has_clock && known.type == PERF_TYPE_SOFTWARE &&
        known.config <= PERF_COUNT_SW_TASK_CLOCK &&
        (!known.freq || known.sample_type & PERF_SAMPLE_PERIOD)) {
        meta->has_clock = true;
        meta->clock = event;
    }
    return true;
}

// A length, then that many bytes with padding.
static const char *take_string(Cursor *data)
{
    Cursor field = cursor_slice(data, cursor_u32(data));

    return cursor_string(&field);
}

// Older files do not give the size, and pad a short id with zero words.
static size_t build_id_size(Cursor field, uint16_t misc)
{
    size_t size = 0;

    for (size_t end = sizeof(uint32_t); end <= PERF_BUILD_ID_BYTES; end += sizeof(uint32_t))
        if (cursor_u32(&field))
            size = end;
    return misc & MISC_BUILD_ID_SIZE ? cursor_u8(&field) : size;
}

static void add_build_id(PerfdataMeta *meta, PerfRecord record)
{
    bool of_guest = (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER;

    cursor_u32(&record.body);

    Cursor field = cursor_slice(&record.body, BUILD_ID_FIELD_BYTES);
    PerfBuildId id = perf_build_id_format(field, build_id_size(field, record.misc));
    const char *path = cursor_string(&record.body);
    if (*path && *id.hex && !of_guest)
        perf_feed_add_build_id(meta->feed, path, id.hex);
}

static void read_build_ids(PerfdataMeta *meta, Cursor data)
{
    while (cursor_left(&data)) {
        PerfRecord record = { .type = cursor_u32(&data) };

        record.misc = cursor_u16(&data);
        record.body = cursor_slice(&data, cursor_u16(&data) - sizeof(struct perf_event_header));
        add_build_id(meta, record);
    }
}

static void read_architecture(PerfdataMeta *meta, Cursor data)
{
    const char *name = take_string(&data);

    if (!*name || g_regex_match_simple("^(x86|i.86|amd64)", name, G_REGEX_RAW, 0))
        return;
    perf_feed_set_foreign(meta->feed);
    profile_warn(meta->profile,
                 "This was recorded on %.32s, and unskid reads only x86 code: it can total the "
                 "samples, but not name a culprit.",
                 name);
}

static void read_cpu_name(PerfdataMeta *meta, Cursor data)
{
    const char *name = take_string(&data);

    meta->profile->run.cpu_name = *name ? profile_intern(meta->profile, name) : NULL;
}

static void read_command(PerfdataMeta *meta, Cursor data)
{
    uint32_t count = cursor_u32(&data);

    perfdata_meta_clear(meta);
    if (count > MAX_COMMAND_WORDS)
        return;
    meta->perf_command = g_ptr_array_new_null_terminated(0, g_free, true);
    while (count-- && cursor_left(&data))
        g_ptr_array_add(meta->perf_command, g_strdup(take_string(&data)));
}

static void read_event_names(PerfdataMeta *meta, Cursor data)
{
    uint32_t count = cursor_u32(&data);
    uint32_t attr_size = cursor_u32(&data);

    for (EventId event = 0; event < MIN(count, meta->profile->events->len); event++) {
        cursor_take(&data, attr_size);

        uint64_t id_count = cursor_u32(&data);
        const char *name = take_string(&data);
        cursor_take(&data, id_count * sizeof(uint64_t));
        if (*name)
            perf_events_rename(perf_feed_events(meta->feed), event, name);
    }
}

static void note_perf_stat(PerfdataMeta *meta, G_GNUC_UNUSED Cursor data)
{
    profile_warn(meta->profile, "This file is from `perf stat record`, which counts events but "
                                "takes no samples. Use `perf record`.");
}

static void (*const feature_readers[])(PerfdataMeta *, Cursor) = {
    [FEATURE_BUILD_ID] = read_build_ids,     [FEATURE_ARCH] = read_architecture,
    [FEATURE_CPUDESC] = read_cpu_name,       [FEATURE_CMDLINE] = read_command,
    [FEATURE_EVENT_DESC] = read_event_names, [FEATURE_STAT] = note_perf_stat,
};

bool perfdata_meta_wants_feature(uint64_t feature)
{
    return feature < G_N_ELEMENTS(feature_readers) && feature_readers[feature];
}

void perfdata_meta_add_feature(PerfdataMeta *meta, uint64_t feature, Cursor data)
{
    if (perfdata_meta_wants_feature(feature))
        feature_readers[feature](meta, data);
}

// The attributes give their own size in their second field, and the ids follow them.
static bool add_attr_record(PerfdataMeta *meta, Cursor body, GError **error)
{
    Cursor start = body;

    cursor_u32(&start);

    uint32_t size = cursor_u32(&start);
    Cursor attr = cursor_slice(&body, size ? size : PERF_ATTR_SIZE_VER0);
    return perfdata_meta_add_event(meta, attr, body, error);
}

static void add_feature_record(PerfdataMeta *meta, Cursor body)
{
    uint64_t feature = cursor_u64(&body);

    perfdata_meta_add_feature(meta, feature, body);
}

static void update_event(PerfdataMeta *meta, Cursor body)
{
    PerfEvents *events = perf_feed_events(meta->feed);
    uint64_t update = cursor_u64(&body);
    const PerfEvent *event = perf_events_with_id(events, cursor_u64(&body));
    const char *name = cursor_string(&body);

    if (update == UPDATE_NAME && event && *name)
        perf_events_rename(events, event->id, name);
}

bool perfdata_meta_add_record(PerfdataMeta *meta, PerfRecord record, GError **error)
{
    if (record.type == PERFDATA_ATTR)
        return add_attr_record(meta, record.body, error);
    if (record.type == PERFDATA_FEATURE)
        add_feature_record(meta, record.body);
    else if (record.type == PERFDATA_BUILD_ID)
        add_build_id(meta, record);
    else if (record.type == PERFDATA_EVENT_UPDATE)
        update_event(meta, record.body);
    return true;
}

static bool names_a_thread(const Profile *profile, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);

    for (ThreadId id = 0; id < profile->threads->len; id++) {
        const char *thread_name = profile_thread(profile, id)->name;

        if (thread_name && strncmp(thread_name, name, COMM_BYTES) == 0)
            return true;
    }
    return false;
}

// With such an option, perf's command (often `sleep`) only sets how long it records.
static bool selects_other_processes(const char *option)
{
    return g_regex_match_simple("^(-[bdgqsvPTW]*[aptuCG]|--(all-cpus|cpu|cgroup|pid|tid|uid))",
                                option, G_REGEX_RAW, 0);
}

// Where the profiled command starts among perf's words: after "--", or else at the first program
// that has samples. Their number if there is none.
static guint command_start(const Profile *profile, const GPtrArray *words)
{
    for (guint i = 1; i < words->len && !selects_other_processes(words->pdata[i]); i++) {
        const char *before = words->pdata[i - 1];
        bool is_output = g_str_equal(before, "-o") || g_str_equal(before, "--output");

        if (g_str_equal(before, "--") || (!is_output && names_a_thread(profile, words->pdata[i])))
            return i;
    }
    return words->len;
}

static void set_command(Profile *profile, const GPtrArray *words)
{
    guint start = command_start(profile, words);

    if (start < words->len)
        profile_set_command(profile, (char *const *)words->pdata + start);
}

static uint64_t cpu_time_ns(const Profile *profile, EventId clock)
{
    double total_ns = 0;

    for (guint i = 0; i < profile->tallies->len; i++) {
        const Tally *tally = profile->tallies->pdata[i];
        ThreadId thread = tally->sample.thread;
        bool idle = thread != NO_ID && profile_thread(profile, thread)->pid == 0;

        if (tally->sample.event == clock && !idle)
            total_ns += tally->weight;
    }
    return total_ns < (double)INT64_MAX ? (uint64_t)total_ns : 0;
}

void perfdata_meta_finish(PerfdataMeta *meta)
{
    if (meta->perf_command)
        set_command(meta->profile, meta->perf_command);
    if (meta->has_clock)
        meta->profile->run.cpu_ns = cpu_time_ns(meta->profile, meta->clock);
}
