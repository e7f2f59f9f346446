#include "target/perf_sampler.h"

#include "base/clock.h"
#include "base/error.h"
#include "perf/spec.h"
#include "target/task.h"

#include <asm/perf_regs.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define RING_BYTES (512 << 10) // what the kernel lets an ordinary user lock for each CPU
#define STACK_COPY_BYTES 8192
#define MOST_WAITING_BYTES (64 << 20) // past this the rings fill, and the kernel counts the loss
#define BIT(reg) (UINT64_C(1) << PERF_REG_X86_##reg)
#define ENTRY_REGISTERS (BIT(CX) | BIT(IP) | BIT(FLAGS)) // they say how it entered the kernel
#define UNWIND_REGISTERS \
    (ENTRY_REGISTERS | BIT(BX) | BIT(BP) | BIT(SP) | BIT(R12) | BIT(R13) | BIT(R14) | BIT(R15))

typedef struct {
    struct perf_event_mmap_page *page; // NULL until an event is open on the CPU
    size_t size;
    int fd;
} Ring;

struct PerfSampler {
    PerfFeed *feed;
    GArray *fds;
    Ring *rings; // by CPU
    int cpu_count;

    GThread *drainer;
    gint64 drain_interval_us;
    GMutex lock; // guards the rings' contents and what follows
    GCond closed;
    bool closing;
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
                       (options->stacks ? PERF_SAMPLE_STACK_USER : 0);
    attr.sample_regs_user = options->stacks ? UNWIND_REGISTERS : ENTRY_REGISTERS;
    attr.sample_stack_user = options->stacks ? STACK_COPY_BYTES : 0;
    attr.exclude_kernel |= options->user_only;
    attr.disabled = attr.enable_on_exec = options->launched;
    attr.inherit = attr.sample_id_all = attr.use_clockid = true;
    attr.clockid = CLOCK_MONOTONIC;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = follows_tasks;
    return attr;
}

// Other users of perf share the allowance of locked memory, so a smaller ring may have to do.
static bool join_ring(Ring *ring, int fd)
{
    if (ring->page)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
    for (size_t bytes = RING_BYTES; !ring->page && bytes >= RING_BYTES / 16; bytes /= 2) {
        void *page = mmap(NULL, PAGE_BYTES + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

        if (page != MAP_FAILED)
            *ring = (Ring){ page, PAGE_BYTES + bytes, fd };
    }
    return ring->page;
}

static bool explain_refusal(const char *name, GError **error)
{
    if (errno == ENOENT || errno == EOPNOTSUPP || errno == EINVAL)
        return error_set(error, ERROR_REFUSED,
                         "this host cannot sample '%s' (%s); 'unskid doctor' says what it offers",
                         name, g_strerror(errno));
    return error_from_errno(error, "cannot open the event '%s'", name);
}

// An inherited event can have a ring only if it is tied to one CPU.
static bool open_on_thread(PerfSampler *sampler, const PerfSpec *spec, EventId event, pid_t tid,
                           GError **error)
{
    for (int cpu = 0; cpu < sampler->cpu_count; cpu++) {
        int fd = (int)syscall(SYS_perf_event_open, &spec->attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        uint64_t id;

        if (fd < 0 && (errno == ESRCH || errno == ENODEV)) // it has ended; the CPU is offline
            continue;
        if (fd < 0)
            return explain_refusal(spec->name, error);
        g_array_append_val(sampler->fds, fd);
        if (!join_ring(&sampler->rings[cpu], fd) || ioctl(fd, PERF_EVENT_IOC_ID, &id))
            return error_from_errno(error, "cannot lock memory for perf's samples");
        perf_feed_add_id(sampler->feed, event, id);
    }
    return true;
}

static bool open_events(PerfSampler *sampler, const PerfSamplerOptions *options, GError **error)
{
    g_autoptr(GArray) tids = task_list(options->pid);

    for (guint i = 0; i < options->specs->len; i++) {
        PerfSpec spec = g_array_index(options->specs, PerfSpec, i);

        spec.attr = attr_for(options, i);

        EventId event = perf_feed_add_event(sampler->feed, &spec.attr, spec.name);
        for (guint t = 0; t < tids->len; t++)
            if (!open_on_thread(sampler, &spec, event, g_array_index(tids, pid_t, t), error))
                return false;
    }
    return true;
}

void perf_sampler_take_ring(struct perf_event_mmap_page *ring, GByteArray *records)
{
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    const uint8_t *data = (const uint8_t *)ring + ring->data_offset;
    uint64_t start = ring->data_tail % ring->data_size, size = head - ring->data_tail;
    uint64_t before_wrap = MIN(size, ring->data_size - start);

    g_byte_array_append(records, data + start, (guint)before_wrap);
    g_byte_array_append(records, data, (guint)(size - before_wrap));
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

static void take_rings(PerfSampler *sampler)
{
    for (int cpu = 0; cpu < sampler->cpu_count; cpu++)
        if (sampler->rings[cpu].page && sampler->records->len < MOST_WAITING_BYTES)
            perf_sampler_take_ring(sampler->rings[cpu].page, sampler->records);
}

static gpointer drain(gpointer data)
{
    PerfSampler *sampler = data;

    g_mutex_lock(&sampler->lock);
    while (!sampler->closing) {
        take_rings(sampler);
        g_cond_wait_until(&sampler->closed, &sampler->lock,
                          g_get_monotonic_time() + sampler->drain_interval_us);
    }
    g_mutex_unlock(&sampler->lock);
    return NULL;
}

// Often enough that a ring is never more than an eighth full.
static gint64 drain_interval_us(const PerfSamplerOptions *options)
{
    double sample_bytes = 128 + (options->stacks ? STACK_COPY_BYTES : 0);
    double bytes_per_us = sample_bytes * options->frequency_hz * options->specs->len / 1e6;

    return (gint64)CLAMP(RING_BYTES / 8.0 / bytes_per_us, 1000, 50000);
}

PerfSampler *perf_sampler_new(const PerfSamplerOptions *options, PerfFeed *feed, GError **error)
{
    g_autoptr(PerfSampler) sampler = g_new0(PerfSampler, 1);

    sampler->feed = feed;
    sampler->fds = g_array_new(false, false, sizeof(int));
    sampler->cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    sampler->rings = g_new0(Ring, (size_t)sampler->cpu_count);
    sampler->records = g_byte_array_new();
    sampler->drain_interval_us = drain_interval_us(options);
    if (!open_events(sampler, options, error))
        return NULL;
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
    for (int cpu = 0; cpu < sampler->cpu_count; cpu++)
        if (sampler->rings[cpu].page)
            munmap(sampler->rings[cpu].page, sampler->rings[cpu].size);
    for (guint i = 0; i < sampler->fds->len; i++)
        close(g_array_index(sampler->fds, int, i));
    g_array_unref(sampler->fds);
    g_byte_array_unref(sampler->records);
    g_free(sampler->rings);
    g_free(sampler);
}

void perf_sampler_push_records(PerfFeed *feed, const GByteArray *records)
{
    for (guint at = 0; at < records->len;) {
        const struct perf_event_header *header = (const void *)(records->data + at);

        perf_feed_push(feed, header, header->size);
        at += header->size;
    }
}

void perf_sampler_feed(PerfSampler *sampler)
{
    g_mutex_lock(&sampler->lock);
    take_rings(sampler);

    g_autoptr(GByteArray) records = sampler->records;
    sampler->records = g_byte_array_new();
    g_mutex_unlock(&sampler->lock);

    perf_sampler_push_records(sampler->feed, records);
    perf_feed_end_round(sampler->feed);
}
