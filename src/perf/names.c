#include "perf/names.h"

#include "profile/event_kind.h"

#include <inttypes.h>

// Each table is indexed by the kernel's number, and ends with NULL.
static const char *const hardware_names[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
    NULL,
};
static const char *const software_names[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        NULL,
};
static const char *const cache_names[] = {
    "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node", NULL,
};
static const char *const access_names[] = { "loads", "stores", "prefetches", NULL };
static const char *const miss_names[] = { "load-misses", "store-misses", "prefetch-misses", NULL };

static const char *name_at(const char *const *names, uint64_t index)
{
    return index < g_strv_length((char **)names) ? names[index] : NULL;
}

static char *cache_event_name(uint32_t config)
{
    const char *cache = name_at(cache_names, config & UINT8_MAX);
    bool misses = config >> 16 == PERF_COUNT_HW_CACHE_RESULT_MISS;
    const char *counted = name_at(misses ? miss_names : access_names, config >> 8 & UINT8_MAX);

    return cache && counted ? g_strjoin("-", cache, counted, NULL) : NULL;
}

// NULL for an event whose meaning depends on the CPU.
static char *generic_name(const struct perf_event_attr *attr)
{
    uint32_t config = (uint32_t)attr->config; // on a hybrid CPU, the upper half names the PMU

    switch (attr->type) {
    case PERF_TYPE_HARDWARE:
        return g_strdup(name_at(hardware_names, config));
    case PERF_TYPE_SOFTWARE:
        return g_strdup(name_at(software_names, config));
    case PERF_TYPE_HW_CACHE:
        return cache_event_name(config);
    default:
        return NULL;
    }
}

char *perf_attr_name(const struct perf_event_attr *attr)
{
    char *name = generic_name(attr);
    uint64_t config = attr->config;

    if (name)
        return name;
    if (attr->type == PERF_TYPE_RAW)
        return g_strdup_printf("r%" PRIx64, config);
    return g_strdup_printf("%u/config=0x%" PRIx64 "/", attr->type, config);
}

EventKind perf_attr_kind(const struct perf_event_attr *attr, const char *name)
{
    g_autofree char *generic = generic_name(attr);

    return event_kind_of(generic ? generic : name);
}
