#include "target/host/facts.h"

#include <cpuid.h>
#include <glib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CPUID_HYPERVISOR (1u << 31)
#define PMU_FOLDER "/sys/bus/event_source/devices"

// NULL if there is no such file.
static char *read_file(const char *path)
{
    const char *root = g_getenv("UNSKID_HOST_ROOT");
    g_autofree char *imitation = root ? g_build_filename(root, path, NULL) : NULL;
    char *text = NULL;

    if (!imitation || !g_file_get_contents(imitation, &text, NULL, NULL))
        g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static bool exists(const char *path)
{
    g_autofree char *text = read_file(path);

    return text;
}

static int read_number(const char *path, int if_absent)
{
    g_autofree char *text = read_file(path);

    return text ? (int)g_ascii_strtoll(text, NULL, 10) : if_absent;
}

// A list such as "0-3,8". False if it is missing or empty.
static bool read_cpus(const char *path, cpu_set_t *cpus)
{
    g_autofree char *text = read_file(path);

    CPU_ZERO(cpus);
    for (char *at = text; at && g_ascii_isdigit(*at); at += *at == ',') {
        uint64_t first = g_ascii_strtoull(at, &at, 10);
        uint64_t last = *at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first;

        for (uint64_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
    return CPU_COUNT(cpus) > 0;
}

static void read_core_kinds(HostFacts *host)
{
    static const char *const names[HOST_MOST_CORE_KINDS] = { "cpu_core", "cpu_atom",
                                                             "cpu_lowpower" };

    for (size_t i = 0; i < HOST_MOST_CORE_KINDS; i++) {
        g_autofree char *cpus = g_build_filename(PMU_FOLDER, names[i], "cpus", NULL);
        g_autofree char *type = g_build_filename(PMU_FOLDER, names[i], "type", NULL);
        CoreKind kind = { .name = names[i], .pmu_type = (uint32_t)read_number(type, 0) };

        if (read_cpus(cpus, &kind.cpus))
            host->core_kinds[host->core_kind_count++] = kind;
    }
}

static bool under_hypervisor(void)
{
    unsigned eax, ebx, ecx, edx;

    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & CPUID_HYPERVISOR;
}

HostFacts host_facts(void)
{
    HostFacts host = {
        .perf_paranoid = read_number("/proc/sys/kernel/perf_event_paranoid", INT_MIN),
        .perf_max_hz =
            (unsigned)read_number("/proc/sys/kernel/perf_event_max_sample_rate", INT_MAX),
        .ptrace_scope = read_number("/proc/sys/kernel/yama/ptrace_scope", 0),
        .root = geteuid() == 0,
        .seccomp = prctl(PR_GET_SECCOMP) > 0,
        .container = exists("/.dockerenv") || exists("/run/.containerenv") ||
                     g_getenv("KUBERNETES_SERVICE_HOST"),
        .virtual_machine = under_hypervisor(),
        .ibs = exists(PMU_FOLDER "/ibs_op/type"),
    };

    // A bare chroot has no /sys.
    if (!read_cpus("/sys/devices/system/cpu/online", &host.online))
        sched_getaffinity(0, sizeof host.online, &host.online);
    read_core_kinds(&host);
    return host;
}

const CoreKind *host_core_kind_of(const HostFacts *host, size_t cpu)
{
    for (unsigned i = 0; i < host->core_kind_count; i++)
        if (CPU_ISSET(cpu, &host->core_kinds[i].cpus))
            return &host->core_kinds[i];
    return NULL;
}

bool host_keep_to_one_core_kind(const HostFacts *host, pid_t tid, cpu_set_t *before)
{
    if (!host->core_kind_count || sched_getaffinity(tid, sizeof *before, before))
        return false;
    for (unsigned i = 0; i < host->core_kind_count; i++) {
        cpu_set_t allowed;

        CPU_AND(&allowed, before, &host->core_kinds[i].cpus);
        if (CPU_COUNT(&allowed))
            return sched_setaffinity(tid, sizeof allowed, &allowed) == 0;
    }
    return false;
}
