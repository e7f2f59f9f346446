#include "count/faults.h"

#include <errno.h>
#include <glib.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

// A user may lock 516 KiB for each CPU, and a little more under RLIMIT_MEMLOCK.
enum { MOST_RING_BYTES = 2 << 20, LEAST_RING_BYTES = 32 << 10 };

typedef struct perf_event_mmap_page FaultRing;

struct FaultFeed {
    GPtrArray *rings; // Ring *, one for each CPU: only such events can be inherited and mapped
};

static int open_event(pid_t pid, int cpu)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR, // a PageFault
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };

    return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static void ring_free(gpointer ring)
{
    munmap(ring, PAGE_SIZE + ((FaultRing *)ring)->data_size);
}

// The mapping keeps the event open.
static GPtrArray *open_rings(pid_t pid, size_t size)
{
    g_autoptr(GPtrArray) rings = g_ptr_array_new_with_free_func(ring_free);

    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        int fd = open_event(pid, cpu);

        if (fd < 0 && errno == ENODEV) // it is offline
            continue;
        if (fd < 0)
            return NULL;
        FaultRing *ring = mmap(NULL, PAGE_SIZE + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        close(fd);
        if (ring == MAP_FAILED)
            return NULL;
        g_ptr_array_add(rings, ring);
    }
    return g_steal_pointer(&rings);
}

FaultFeed *fault_feed_new(pid_t pid)
{
    enum { MANY_CPUS = 16 };
    size_t size = sysconf(_SC_NPROCESSORS_CONF) > MANY_CPUS ? MOST_RING_BYTES / 8 : MOST_RING_BYTES;
    FaultFeed feed = { NULL };

    for (; !feed.rings && size >= LEAST_RING_BYTES; size /= 2)
        feed.rings = open_rings(pid, size);
    return feed.rings ? g_memdup2(&feed, sizeof feed) : NULL;
}

void fault_feed_free(FaultFeed *feed)
{
    g_ptr_array_unref(feed->rings);
    g_free(feed);
}

static uint64_t drain_ring(FaultRing *ring, FaultHandler *handle, void *context)
{
    const uint64_t *words = (const uint64_t *)((const char *)ring + ring->data_offset);
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), lost = 0;
    union {
        uint64_t words[4];
        struct {
            struct perf_event_header header;
            PageFault fault;
        };
    } record;

    for (uint64_t at = ring->data_tail; at < head; at += record.header.size) {
        for (size_t i = 0; i < G_N_ELEMENTS(record.words); i++)
            record.words[i] = words[(at / sizeof *words + i) % (ring->data_size / sizeof *words)];
        if (record.header.type == PERF_RECORD_SAMPLE)
            handle(context, &record.fault);
        else if (record.header.type == PERF_RECORD_LOST)
            lost += record.words[2];
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    return lost;
}

uint64_t fault_feed_drain(FaultFeed *feed, FaultHandler *handle, void *context)
{
    uint64_t lost = 0;

    for (guint i = 0; i < feed->rings->len; i++)
        lost += drain_ring(feed->rings->pdata[i], handle, context);
    return lost;
}
