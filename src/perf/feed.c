#include "perf/feed.h"

#include "base/units.h"
#include "perf/memory.h"
#include "perf/place.h"
#include "perf/queue.h"
#include "perf/repeats.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define MISC_LOST_TO_FILTER (1u << 15) // dropped on purpose by `perf record --filter`
#define FIELDS_BEYOND_KEY                                                                          \
    (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | \
     PERF_SAMPLE_DATA_SRC)

struct PerfFeed {
    Profile *profile;
    PerfPlacer placer;
    PerfEvents *events;
    PerfTasks *tasks;
    PerfQueue *queue;
    PerfRepeats *repeats;
    GHashTable *build_ids; // by path
    GHashTable *totals;    // each counter's, at its last sample
    PerfSampleHook *hook;
    void *hook_context;
    bool skips_functions;

    uint64_t lost_records, lost_samples, damaged;
    bool throttled, has_exact_time, has_build_ids;
};

static void add_sample(PerfFeed *feed, Sample sample, uint64_t time_ns, uint64_t period)
{
    if (feed->hook && !feed->hook(feed->hook_context, sample, time_ns, period))
        return;
    if (!feed->skips_functions)
        capture_add_function(feed->placer.capture, sample.site);
    profile_add_samples(feed->profile, sample, 1, (double)period);
    if (sample.kind == SAMPLE_EXACT &&
        profile_event(feed->profile, sample.event)->kind == EVENT_TIME)
        feed->has_exact_time = true;
}

// An inherited event keeps a total for each thread under one id.
static uint64_t growth_of(PerfFeed *feed, const PerfEvent *event, PerfCounter counter, int32_t tid)
{
    uint64_t thread = event->attr.inherit ? (uint32_t)tid : 0;
    gpointer key = GSIZE_TO_POINTER(counter.id << 32 ^ thread);
    uint64_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(feed->totals, key));

    g_hash_table_insert(feed->totals, key, GSIZE_TO_POINTER(counter.total));
    return counter.total >= before ? counter.total - before : counter.total;
}

// Where only a group's leader samples, each member that has counted since gets a sample too.
static void add_group_samples(PerfFeed *feed, const PerfEvent *leader, Sample sample,
                              const PerfSample *decoded)
{
    Cursor counters = decoded->counters;

    for (PerfCounter counter; perf_counter_next(&leader->attr, &counters, &counter);) {
        const PerfEvent *member = perf_events_with_id(feed->events, counter.id);
        uint64_t growth = member ? growth_of(feed, leader, counter, decoded->task.tid) : 0;

        if (growth) {
            sample.event = member->id;
            add_sample(feed, sample, decoded->time_ns, growth);
        }
    }
}

static Sample place_and_add(PerfFeed *feed, const PerfEvent *event, const PerfSample *decoded)
{
    Sample sample = perf_place_sample(&feed->placer, &event->attr, decoded);

    sample.event = event->id;
    sample.thread = event->attr.sample_type & PERF_SAMPLE_TID
                        ? perf_tasks_thread(feed->tasks, decoded->task)
                        : NO_ID;
    uint64_t weight = perf_add_data_source(feed->profile, sample, decoded);
    if (cursor_left(&decoded->counters) && event->attr.read_format & PERF_FORMAT_ID)
        add_group_samples(feed, event, sample, decoded);
    else
        add_sample(feed, sample, decoded->time_ns, weight);
    if (cursor_left(&decoded->registers))
        perf_place_registers(&feed->placer, &event->attr, decoded, sample);
    if ((decoded->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        capture_add_kernel_addr(feed->placer.capture, sample, decoded->ip);
    perf_place_branches(&feed->placer, &event->attr, decoded);
    return sample;
}

static bool apply_sample(PerfFeed *feed, const PerfRecord *record)
{
    const PerfEvent *event = perf_events_of_record(feed->events, record);
    PerfSample decoded;

    if (!event || !perf_sample_decode(&event->attr, record, &decoded))
        return false;

    PerfSampleKey key = { decoded.ip, decoded.task, event->id, decoded.misc };
    if (feed->hook || event->attr.sample_type & FIELDS_BEYOND_KEY)
        place_and_add(feed, event, &decoded);
    else if (!perf_repeats_count(feed->repeats, &key, decoded.period))
        perf_repeats_remember(feed->repeats, &key, place_and_add(feed, event, &decoded));
    return true;
}

static const char *listed_build_id(const PerfFeed *feed, const char *path)
{
    // The kernel's mapping has the name of its first symbol appended.
    return g_hash_table_lookup(feed->build_ids,
                               g_str_has_prefix(path, KERNEL_PATH) ? KERNEL_PATH : path);
}

static bool apply_map(PerfFeed *feed, const PerfRecord *record)
{
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    PerfMap map;

    if (!perf_map_decode(*record, &map))
        return false;
    if (mode > PERF_RECORD_MISC_USER || map.mapping.start == map.mapping.end)
        return true;
    map.mapping.build_id =
        *map.build_id.hex ? map.build_id.hex : listed_build_id(feed, map.mapping.path);
    feed->has_build_ids |= *map.build_id.hex != '\0';
    perf_repeats_forget(feed->repeats);
    capture_map(feed->placer.capture,
                mode == PERF_RECORD_MISC_KERNEL ? CAPTURE_KERNEL_PID : map.pid, &map.mapping);
    return true;
}

// Since version 6.1, perf repeats the total of its LOST records in a LOST_SAMPLES record.
static bool apply_lost(PerfFeed *feed, const PerfRecord *record)
{
    Cursor body = record->body;

    if (record->type == PERF_RECORD_LOST) {
        cursor_u64(&body);
        feed->lost_records += cursor_u64(&body);
    } else if (!(record->misc & MISC_LOST_TO_FILTER)) {
        feed->lost_samples += cursor_u64(&body);
    }
    feed->profile->run.lost_samples = MAX(feed->lost_records, feed->lost_samples);
    return !body.overrun;
}

static bool apply_throttle(PerfFeed *feed, G_GNUC_UNUSED const PerfRecord *record)
{
    feed->throttled = true;
    return true;
}

static bool apply_task(PerfFeed *feed, const PerfRecord *record)
{
    perf_repeats_forget(feed->repeats);
    return perf_tasks_apply(feed->tasks, *record);
}

// Each returns false if the record is damaged.
static bool (*const appliers[])(PerfFeed *, const PerfRecord *) = {
    [PERF_RECORD_SAMPLE] = apply_sample,     [PERF_RECORD_MMAP] = apply_map,
    [PERF_RECORD_MMAP2] = apply_map,         [PERF_RECORD_COMM] = apply_task,
    [PERF_RECORD_FORK] = apply_task,         [PERF_RECORD_EXIT] = apply_task,
    [PERF_RECORD_LOST] = apply_lost,         [PERF_RECORD_LOST_SAMPLES] = apply_lost,
    [PERF_RECORD_THROTTLE] = apply_throttle,
};

static void apply(void *context, const void *bytes, size_t size)
{
    PerfFeed *feed = context;
    PerfRecord record = perf_record_over(bytes, size);

    g_assert(appliers[record.type]);
    feed->damaged += !appliers[record.type](feed, &record);
}

PerfFeed *perf_feed_new(Profile *profile, Capture *capture)
{
    PerfFeed *feed = g_new(PerfFeed, 1);

    *feed = (PerfFeed){
        .profile = profile,
        .placer = { .profile = profile, .capture = capture },
        .events = perf_events_new(profile),
        .tasks = perf_tasks_new(profile, capture),
        .queue = perf_queue_new(apply, feed),
        .repeats = perf_repeats_new(profile),
        .build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .totals = g_hash_table_new(NULL, NULL),
    };
    return feed;
}

void perf_feed_free(PerfFeed *feed)
{
    perf_events_free(feed->events);
    perf_tasks_free(feed->tasks);
    perf_queue_free(feed->queue);
    perf_repeats_free(feed->repeats);
    g_hash_table_unref(feed->build_ids);
    g_hash_table_unref(feed->totals);
    g_free(feed);
}

void perf_feed_set_hook(PerfFeed *feed, PerfSampleHook *hook, void *context)
{
    feed->hook = hook;
    feed->hook_context = context;
}

void perf_feed_keep_kernel_samples(PerfFeed *feed)
{
    feed->placer.keeps_kernel_samples = true;
}

void perf_feed_set_foreign(PerfFeed *feed)
{
    feed->placer.foreign = feed->placer.keeps_kernel_samples = true;
    capture_set_foreign(feed->placer.capture);
}

void perf_feed_skip_functions(PerfFeed *feed)
{
    feed->skips_functions = true;
}

void perf_feed_add_build_id(PerfFeed *feed, const char *path, const char *build_id)
{
    g_hash_table_insert(feed->build_ids, g_strdup(path), g_strdup(build_id));
}

bool perf_feed_has_build_ids(const PerfFeed *feed)
{
    return feed->has_build_ids || g_hash_table_size(feed->build_ids);
}

PerfEvents *perf_feed_events(PerfFeed *feed)
{
    return feed->events;
}

PerfTasks *perf_feed_tasks(PerfFeed *feed)
{
    return feed->tasks;
}

EventId perf_feed_add_event(PerfFeed *feed, const struct perf_event_attr *attr, const char *name)
{
    return perf_events_add(feed->events, attr, name);
}

void perf_feed_add_id(PerfFeed *feed, EventId event, uint64_t id)
{
    perf_events_add_id(feed->events, event, id);
}

void perf_feed_push(PerfFeed *feed, const void *bytes, size_t size)
{
    PerfRecord record = perf_record_over(bytes, size);

    if (record.body.overrun || size > UINT16_MAX)
        feed->damaged++;
    else if (record.type < G_N_ELEMENTS(appliers) && appliers[record.type])
        perf_queue_push(feed->queue, perf_events_order_ns(feed->events, &record), bytes,
                        (uint16_t)size);
}

void perf_feed_end_round(PerfFeed *feed)
{
    perf_queue_end_round(feed->queue);
}

void perf_feed_advance(PerfFeed *feed, uint64_t time_ns)
{
    perf_queue_advance(feed->queue, time_ns);
}

// On AMD's processors, only IBS gives exact addresses.
static bool used_ibs(const PerfFeed *feed)
{
    const char *cpu_name = feed->profile->run.cpu_name;

    return feed->has_exact_time && cpu_name && strstr(cpu_name, "AMD");
}

void perf_feed_finish(PerfFeed *feed)
{
    Profile *profile = feed->profile;

    perf_queue_flush(feed->queue);
    perf_repeats_flush(feed->repeats);
    if (profile->run.lost_samples)
        profile_warn(profile,
                     "The kernel lost samples (%s), so busy periods may be under-counted. "
                     "A lower -F avoids that.",
                     units_count(profile->run.lost_samples).text);
    if (feed->throttled)
        profile_warn(profile, "The kernel throttled the sampling, so parts of the run have too "
                              "few samples. A lower -F avoids that.");
    if (feed->damaged)
        profile_warn(profile, "Damaged perf records were left out (%s).",
                     units_count(feed->damaged).text);
    if (used_ibs(feed))
        profile_warn(profile,
                     "These samples come from AMD's IBS, which picks instructions as they are "
                     "dispatched: they do not measure time as other samples do. Sample cycles "
                     "without :p for that.");
}
