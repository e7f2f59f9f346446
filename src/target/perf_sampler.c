#include "target/perf_sampler.h"

#include "base/clock.h"
#include "target/perf_rings.h"
#include "target/task.h"

#include <asm/perf_regs.h>

#define MOST_RING_BYTES (512 << 10) // what the kernel lets an ordinary user lock for each CPU
// Stacks fill that in 20 ms, so their rings are larger where 'ulimit -l' allows.
#define MOST_STACK_RING_BYTES (4 << 20)
#define MOST_BYTES_IN_ALL_RINGS (64 << 20)
#define LEAST_RING_BYTES (16 << 10) // for the mappings of a program that starts
#define SHORTEST_DRAIN_US 1000
#define LONGEST_DRAIN_US 50000
#define LEAST_RING_US 8000             // of samples: a drain can be this late on a busy host
#define MOST_WAITING_BYTES (256 << 20) // past this the rings fill, and the kernel counts the loss
#define EARLY_CPU_NS (250 * NS_PER_MS)
#define BIT(reg) (UINT64_C(1) << PERF_REG_X86_##reg)
// The general registers unwind the stack and show loop counters. The flags tell a fault.
#define REGISTERS ((BIT(CS) - BIT(AX)) | (2 * BIT(R15) - BIT(R8)))

// How every sample starts.
typedef struct {
    struct perf_event_header header;
    uint64_t id, ip, task, time_ns, period_ns;
} SampleHead;

struct PerfSampler {
    PerfFeed *feed;
    PerfRings *rings;
    GPtrArray *ids;           // for each event, a GArray of the kernel's
    uint64_t early_period_ns; // 0 if there is no early clock
    unsigned early_haste;     // how many times as fast the rings fill with it

    GThread *drainer;
    gint64 drain_interval_us;
    GMutex lock; // guards the rings' contents and what follows
    GCond closed;
    bool closing;
    uint64_t early_cpu_ns, early_end_ns; // the second is UINT64_MAX while that clock is open
    GByteArray *records;
};

static struct perf_event_attr attr_for(const PerfSamplerOptions *options, guint index)
{
    const PerfSpec *spec = &g_array_index(options->specs, PerfSpec, index);
    struct perf_event_attr attr = spec->attr;
    bool follows_tasks = index == 0;

    attr.freq = !perf_spec_is_clock(spec);
    attr.sample_period = attr.freq ? options->frequency_hz : NS_PER_S / options->frequency_hz;
    attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER |
                       (options->stack_bytes ? PERF_SAMPLE_STACK_USER : 0);
    attr.sample_regs_user = REGISTERS;
    attr.sample_stack_user = options->stack_bytes;
    attr.exclude_kernel |= options->user_only;
    attr.disabled = attr.enable_on_exec = options->launched;
    attr.inherit = attr.sample_id_all = attr.use_clockid = true;
    attr.clockid = CLOCK_MONOTONIC;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = follows_tasks;
    return attr;
}

static bool open_events(PerfSampler *sampler, const PerfSamplerOptions *options, GError **error)
{
    g_autoptr(GArray) tids = task_list(options->pid);

    for (guint i = 0; i < options->specs->len; i++) {
        PerfSpec spec = g_array_index(options->specs, PerfSpec, i);
        GArray *ids = g_array_new(false, false, sizeof(uint64_t));

        g_ptr_array_add(sampler->ids, ids);
        spec.attr = attr_for(options, i);
        for (guint t = 0; t < tids->len; t++)
            if (!perf_rings_open(sampler->rings, &spec, g_array_index(tids, pid_t, t), ids, error))
                return false;
    }
    return true;
}

// A new period would not reach threads that have inherited the event. So the start of a run gets a
// second, faster clock, whose samples replace those of the first until it is closed.
static void open_early_clock(PerfSampler *sampler, const PerfSamplerOptions *options)
{
    PerfSpec spec = { .attr = attr_for(options, 0) };

    spec.attr.sample_period = NS_PER_S / options->early_hz;
    spec.attr.mmap = spec.attr.mmap2 = spec.attr.comm = spec.attr.comm_exec = spec.attr.task =
        false;
    if (!perf_rings_open(sampler->rings, &spec, options->pid, sampler->ids->pdata[0], NULL)) {
        perf_rings_close_last(sampler->rings);
        return;
    }
    sampler->early_period_ns = spec.attr.sample_period;
    sampler->early_haste = 1 + options->early_hz / options->frequency_hz;
    sampler->early_end_ns = UINT64_MAX;
}

static void announce_events(const PerfSampler *sampler, const PerfSamplerOptions *options)
{
    for (guint i = 0; i < options->specs->len; i++) {
        struct perf_event_attr attr = attr_for(options, i);
        const char *name = g_array_index(options->specs, PerfSpec, i).name;
        EventId event = options->repeated ? i : perf_feed_add_event(sampler->feed, &attr, name);
        const GArray *ids = sampler->ids->pdata[i];

        for (guint n = 0; n < ids->len; n++)
            perf_feed_add_id(sampler->feed, event, g_array_index(ids, uint64_t, n));
    }
}

static bool early_is_open(const PerfSampler *sampler)
{
    return sampler->early_end_ns == UINT64_MAX;
}

static bool is_early(const PerfSampler *sampler, const SampleHead *record)
{
    return record->header.type == PERF_RECORD_SAMPLE &&
           record->period_ns == sampler->early_period_ns;
}

static void watch_early_clock(PerfSampler *sampler, guint first_new)
{
    for (guint at = first_new; at < sampler->records->len;) {
        const SampleHead *record = (const void *)(sampler->records->data + at);

        sampler->early_cpu_ns += is_early(sampler, record) ? record->period_ns : 0;
        at += record->header.size;
    }
    if (sampler->early_cpu_ns >= EARLY_CPU_NS) {
        sampler->early_end_ns = clock_now_ns();
        perf_rings_close_last(sampler->rings);
    }
}

static void take_rings(PerfSampler *sampler)
{
    guint before = sampler->records->len;

    if (before < MOST_WAITING_BYTES)
        perf_rings_take(sampler->rings, sampler->records);
    if (early_is_open(sampler))
        watch_early_clock(sampler, before);
}

static gpointer drain(gpointer data)
{
    PerfSampler *sampler = data;

    g_mutex_lock(&sampler->lock);
    while (!sampler->closing) {
        take_rings(sampler);
        g_cond_wait_until(&sampler->closed, &sampler->lock,
                          g_get_monotonic_time() +
                              sampler->drain_interval_us /
                                  (early_is_open(sampler) ? sampler->early_haste : 1));
    }
    g_mutex_unlock(&sampler->lock);
    return NULL;
}

static size_t most_ring_bytes(const PerfSamplerOptions *options)
{
    size_t bytes = options->stack_bytes ? MOST_STACK_RING_BYTES : MOST_RING_BYTES;

    while (bytes > MOST_RING_BYTES &&
           bytes * (size_t)CPU_COUNT(&options->host->online) > MOST_BYTES_IN_ALL_RINGS)
        bytes /= 2;
    return bytes;
}

// The rings are drained often enough that one is seldom more than an eighth full.
static bool map_rings(PerfSampler *sampler, const PerfSamplerOptions *options, GError **error)
{
    double sample_bytes = 128 + options->stack_bytes;
    double bytes_per_us = sample_bytes * options->frequency_hz * options->specs->len / 1e6;
    size_t least_bytes =
        (size_t)CLAMP(bytes_per_us * LEAST_RING_US, LEAST_RING_BYTES, MOST_RING_BYTES / 4.0);
    size_t bytes = perf_rings_map(sampler->rings, least_bytes, most_ring_bytes(options), error);

    if (early_is_open(sampler) &&
        (double)bytes < sampler->early_haste * bytes_per_us * LEAST_RING_US) {
        perf_rings_close_last(sampler->rings);
        sampler->early_end_ns = 0;
    }
    sampler->drain_interval_us =
        (gint64)CLAMP((double)bytes / 8 / bytes_per_us, SHORTEST_DRAIN_US, LONGEST_DRAIN_US);
    return bytes;
}

PerfSampler *perf_sampler_new(const PerfSamplerOptions *options, PerfFeed *feed, GError **error)
{
    g_autoptr(PerfSampler) sampler = g_new0(PerfSampler, 1);

    sampler->feed = feed;
    sampler->rings = perf_rings_new(options->host);
    sampler->ids = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    sampler->records = g_byte_array_new();
    if (!open_events(sampler, options, error))
        return NULL;
    if (options->early_hz)
        open_early_clock(sampler, options);
    if (!map_rings(sampler, options, error))
        return NULL;
    announce_events(sampler, options);
    sampler->drainer = g_thread_new("unskid-rings", drain, sampler);
    return g_steal_pointer(&sampler);
}

void perf_sampler_free(PerfSampler *sampler)
{
    if (sampler->drainer) {
        g_mutex_lock(&sampler->lock);
        sampler->closing = true;
        g_cond_signal(&sampler->closed);
        g_mutex_unlock(&sampler->lock);
        g_thread_join(sampler->drainer);
    }
    perf_rings_free(sampler->rings);
    g_ptr_array_unref(sampler->ids);
    g_byte_array_unref(sampler->records);
    g_free(sampler);
}

void perf_sampler_feed(PerfSampler *sampler)
{
    g_mutex_lock(&sampler->lock);
    take_rings(sampler);

    g_autoptr(GByteArray) records = sampler->records;
    uint64_t early_end_ns = sampler->early_end_ns;
    sampler->records = g_byte_array_new();
    g_mutex_unlock(&sampler->lock);

    for (guint at = 0; at < records->len;) {
        const SampleHead *record = (const void *)(records->data + at);
        bool is_spare = early_end_ns && record->header.type == PERF_RECORD_SAMPLE &&
                        is_early(sampler, record) != (record->time_ns < early_end_ns);

        if (!is_spare)
            perf_feed_push(sampler->feed, record, record->header.size);
        at += record->header.size;
    }
    perf_feed_end_round(sampler->feed);
}
