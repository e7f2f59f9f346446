#include "count/faults.h"

#include "target/perf_rings.h"

// Faults come as fast as a million a second, at 32 bytes each. Few CPUs of many fault at once.
enum { MOST_RING_BYTES = 2 << 20, LEAST_RING_BYTES = 32 << 10, MANY_CPUS = 16 };

struct FaultFeed {
    PerfRings *rings;
};

typedef struct {
    struct perf_event_header header;
    union {
        PageFault fault;
        struct {
            uint64_t id, count;
        } lost;
    };
} FaultRecord;

static const PerfSpec fault_event = { .attr = { .size = sizeof fault_event.attr,
                                                .type = PERF_TYPE_SOFTWARE,
                                                .config = PERF_COUNT_SW_PAGE_FAULTS,
                                                .sample_period = 1,
                                                .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                               PERF_SAMPLE_ADDR, // a PageFault
                                                .disabled = 1,
                                                .enable_on_exec = 1,
                                                .inherit = 1,
                                                .exclude_kernel = 1,
                                                .exclude_hv = 1 } };

FaultFeed *fault_feed_new(pid_t pid)
{
    HostFacts host = host_facts();
    size_t most_bytes = CPU_COUNT(&host.online) > MANY_CPUS ? MOST_RING_BYTES / 8 : MOST_RING_BYTES;
    g_autoptr(PerfRings) rings = perf_rings_new(&host);

    if (!perf_rings_open(rings, &fault_event, pid, NULL, NULL) ||
        !perf_rings_map(rings, LEAST_RING_BYTES, most_bytes, NULL))
        return NULL;
    return g_memdup2(&(FaultFeed){ g_steal_pointer(&rings) }, sizeof(FaultFeed));
}

void fault_feed_free(FaultFeed *feed)
{
    perf_rings_free(feed->rings);
    g_free(feed);
}

uint64_t fault_feed_drain(FaultFeed *feed, FaultHandler *handle, void *context)
{
    g_autoptr(GByteArray) records = g_byte_array_new();
    uint64_t lost = 0;

    perf_rings_take(feed->rings, records);
    for (guint at = 0; at < records->len;) {
        const FaultRecord *record = (const void *)(records->data + at);

        if (record->header.type == PERF_RECORD_SAMPLE)
            handle(context, &record->fault);
        else if (record->header.type == PERF_RECORD_LOST)
            lost += record->lost.count;
        at += record->header.size;
    }
    return lost;
}
