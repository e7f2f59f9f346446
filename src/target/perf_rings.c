#include "target/perf_rings.h"

#include "base/error.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define PMU_TYPE_SHIFT 32 // in the config of a generic hardware event
#define SPARE_FILES 64    // for the recording, sandboxes and the binaries that unskid reads

typedef struct {
    int fd;
    size_t cpu;
} OpenEvent;

struct PerfRings {
    HostFacts host;
    GArray *events;             // OpenEvent
    GPtrArray *mapped;          // struct perf_event_mmap_page *
    int first_fds[CPU_SETSIZE]; // of each CPU's events, or -1
    size_t ring_bytes;
    guint last_event;            // where in `events` the last perf_rings_open() began
    struct rlimit files, locked; // as they were
};

// The program has forked by now, so it keeps its own limits.
static struct rlimit raise_limit(__rlimit_resource_t resource)
{
    struct rlimit limit = { 0 };

    if (getrlimit(resource, &limit) == 0)
        setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    return limit;
}

PerfRings *perf_rings_new(const HostFacts *host)
{
    PerfRings *rings = g_new(PerfRings, 1);

    *rings = (PerfRings){ .host = *host,
                          .events = g_array_new(false, false, sizeof(OpenEvent)),
                          .mapped = g_ptr_array_new(),
                          .files = raise_limit(RLIMIT_NOFILE),
                          .locked = raise_limit(RLIMIT_MEMLOCK) };
    memset(rings->first_fds, -1, sizeof rings->first_fds);
    return rings;
}

static void unmap_all(PerfRings *rings)
{
    for (guint i = 0; i < rings->mapped->len; i++)
        munmap(rings->mapped->pdata[i], PAGE_BYTES + rings->ring_bytes);
    g_ptr_array_set_size(rings->mapped, 0);
}

void perf_rings_close_last(PerfRings *rings)
{
    for (guint i = rings->last_event; i < rings->events->len; i++)
        close(g_array_index(rings->events, OpenEvent, i).fd);
    g_array_set_size(rings->events, rings->last_event);
}

void perf_rings_free(PerfRings *rings)
{
    unmap_all(rings);
    rings->last_event = 0;
    perf_rings_close_last(rings);
    setrlimit(RLIMIT_NOFILE, &rings->files);
    setrlimit(RLIMIT_MEMLOCK, &rings->locked);
    g_array_unref(rings->events);
    g_ptr_array_unref(rings->mapped);
    g_free(rings);
}

// Each kind of core in a hybrid CPU has its own PMU, which refuses the other's events.
bool perf_attr_on_cpu(const PerfSpec *spec, const HostFacts *host, size_t cpu,
                      struct perf_event_attr *attr)
{
    const CoreKind *kind = host_core_kind_of(host, cpu);

    *attr = spec->attr;
    if (kind && attr->type == PERF_TYPE_RAW)
        attr->type = kind->pmu_type;
    else if (kind && attr->type != PERF_TYPE_SOFTWARE)
        attr->config |= (uint64_t)kind->pmu_type << PMU_TYPE_SHIFT;
    return CPU_ISSET(cpu, &host->online) &&
           (!spec->core_kind[0] || (kind && g_str_equal(kind->name, spec->core_kind)));
}

static bool lack_files(const PerfRings *rings, GError **error)
{
    return error_set(error, ERROR_REFUSED,
                     "perf needs a descriptor for each thread on each CPU, which is more than "
                     "the %lu that 'ulimit -n' allows",
                     rings->files.rlim_max);
}

static bool open_on_cpu(PerfRings *rings, const struct perf_event_attr *attr, pid_t tid, size_t cpu,
                        GArray *ids, GError **error)
{
    int fd = (int)syscall(SYS_perf_event_open, attr, tid, (int)cpu, -1, PERF_FLAG_FD_CLOEXEC);
    uint64_t id;

    if (fd < 0 && (errno == ESRCH || errno == ENODEV)) // it has ended; the CPU has gone offline
        return true;
    if (fd < 0)
        return errno == EMFILE ? lack_files(rings, error)
                               : error_from_errno(error, "perf_event_open on CPU %zu", cpu);
    g_array_append_vals(rings->events, &(OpenEvent){ fd, cpu }, 1);
    if (rings->first_fds[cpu] < 0)
        rings->first_fds[cpu] = fd;
    if (ids && ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
        g_array_append_val(ids, id);
    return (rlim_t)fd + SPARE_FILES < rings->files.rlim_max || lack_files(rings, error);
}

bool perf_rings_open(PerfRings *rings, const PerfSpec *spec, pid_t tid, GArray *ids, GError **error)
{
    struct perf_event_attr attr;

    rings->last_event = rings->events->len;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (perf_attr_on_cpu(spec, &rings->host, cpu, &attr) &&
            !open_on_cpu(rings, &attr, tid, cpu, ids, error))
            return false;
    return true;
}

static bool map_all(PerfRings *rings, size_t ring_bytes)
{
    rings->ring_bytes = ring_bytes;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (rings->first_fds[cpu] < 0)
            continue;

        void *page = mmap(NULL, PAGE_BYTES + ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                          rings->first_fds[cpu], 0);
        if (page == MAP_FAILED) {
            unmap_all(rings);
            return false;
        }
        g_ptr_array_add(rings->mapped, page);
    }
    return true;
}

static bool share_rings(const PerfRings *rings, GError **error)
{
    for (guint i = 0; i < rings->events->len; i++) {
        OpenEvent event = g_array_index(rings->events, OpenEvent, i);
        int first_fd = rings->first_fds[event.cpu];

        if (event.fd != first_fd && ioctl(event.fd, PERF_EVENT_IOC_SET_OUTPUT, first_fd))
            return error_from_errno(error, "perf's events cannot share a buffer");
    }
    return true;
}

// All of a user's programs share kernel.perf_event_mlock_kb for each online CPU. Past that, each
// process has its own RLIMIT_MEMLOCK.
size_t perf_rings_map(PerfRings *rings, size_t least_bytes, size_t most_bytes, GError **error)
{
    for (size_t bytes = most_bytes; bytes >= least_bytes; bytes /= 2)
        if (map_all(rings, bytes))
            return share_rings(rings, error) ? bytes : 0;
    error_set(error, ERROR_REFUSED,
              "perf needs %zu KiB of locked memory for each CPU, and this user has too little "
              "left; raise 'ulimit -l' or kernel.perf_event_mlock_kb",
              (PAGE_BYTES + least_bytes) >> 10);
    return 0;
}

void perf_ring_take(struct perf_event_mmap_page *ring, GByteArray *records)
{
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    const uint8_t *data = (const uint8_t *)ring + ring->data_offset;
    uint64_t start = ring->data_tail % ring->data_size, size = head - ring->data_tail;
    uint64_t before_wrap = MIN(size, ring->data_size - start);

    g_byte_array_append(records, data + start, (guint)before_wrap);
    g_byte_array_append(records, data, (guint)(size - before_wrap));
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

void perf_rings_take(PerfRings *rings, GByteArray *records)
{
    for (guint i = 0; i < rings->mapped->len; i++)
        perf_ring_take(rings->mapped->pdata[i], records);
}
