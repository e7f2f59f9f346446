// From a refusal and the host's settings to its cause and its cure.
#include "target/host/host.h"

#include <errno.h>

#define DOCKER_PERF "docker run --cap-add PERFMON ..."
#define DOCKER_ADMIN "docker run --cap-add SYS_ADMIN ..., or lower the setting on the host"
#define LOWER_PARANOID "sudo sysctl kernel.perf_event_paranoid=1"
#define DOCKER_PTRACE "docker run --cap-add SYS_PTRACE ..."
#define LIFT_FILTER "start unskid outside the service or sandbox that set the filter"

enum { SCOPE_DESCENDANTS = 1, SCOPE_ADMIN = 2, SCOPE_NOBODY = 3 };
// Values of kernel.perf_event_paranoid. Debian and Ubuntu add higher ones, which only CAP_SYS_ADMIN
// gets past.
enum { PARANOID_ALLOWS_KERNEL = 1, PARANOID_ALLOWS_USER = 2 };
enum { IBS_MOST_PRECISE = 2 };

static HostAdvice advise(const char *remedy, const char *format, ...) G_GNUC_PRINTF(2, 3);
static HostAdvice advise(const char *remedy, const char *format, ...)
{
    HostAdvice advice = { .remedy = remedy };
    va_list args;

    va_start(args, format);
    g_vsnprintf(advice.reason, sizeof advice.reason, format, args);
    va_end(args);
    return advice;
}

static const char *capability_for_perf(const HostFacts *host)
{
    return host->perf_paranoid > PARANOID_ALLOWS_USER ? DOCKER_ADMIN : DOCKER_PERF;
}

static const char *way_past_paranoid(const HostFacts *host)
{
    return host->container && host->root ? capability_for_perf(host) : LOWER_PARANOID;
}

static HostAdvice advise_on_missing_counters(const HostFacts *host, HostFeature feature)
{
    const char *what = feature == HOST_PRECISE ? "precise sampling" : "hardware counters";

    if (feature == HOST_PRECISE && host->ibs && host->perf_paranoid > PARANOID_ALLOWS_KERNEL &&
        (!host->root || host->container))
        return advise(way_past_paranoid(host),
                      "AMD's precise sampling cannot leave out the kernel, and "
                      "kernel.perf_event_paranoid is %d",
                      host->perf_paranoid);
    if (host->virtual_machine)
        return advise("use bare metal, or a virtual machine that has a PMU (QEMU: -cpu host)",
                      "this virtual machine offers no %s", what);
    return advise(NULL, "the kernel offers no %s for this processor", what);
}

// The kernel's own check fails with EACCES, and a seccomp filter nearly always with another errno.
static HostAdvice advise_on_perf(const HostFacts *host, HostFeature feature, int error_number)
{
    bool hardware = feature == HOST_PMU || feature == HOST_PRECISE;
    bool refused = error_number == EACCES || error_number == EPERM || error_number == ENOSYS;
    bool too_paranoid = host->perf_paranoid > (feature == HOST_PERF_KERNEL ? PARANOID_ALLOWS_KERNEL
                                                                           : PARANOID_ALLOWS_USER);

    if (!refused)
        return hardware ? advise_on_missing_counters(host, feature)
                        : advise(NULL, "perf_event_open: %s", g_strerror(error_number));
    if (host->perf_paranoid == INT_MIN)
        return advise(NULL, "this kernel has no perf events");
    if (error_number == EACCES && too_paranoid)
        return advise(way_past_paranoid(host), "kernel.perf_event_paranoid is %d",
                      host->perf_paranoid);
    if (host->seccomp)
        return advise(host->container ? capability_for_perf(host) : LIFT_FILTER,
                      "a seccomp filter refuses perf_event_open");
    return advise(NULL, "a security policy refuses perf_event_open (%s)", g_strerror(error_number));
}

static HostAdvice advise_on_ptrace(const HostFacts *host, HostFeature feature, int error_number)
{
    bool attaching = feature == HOST_ATTACH;
    const char *lower_scope = attaching ? "sudo sysctl kernel.yama.ptrace_scope=0"
                                        : "sudo sysctl kernel.yama.ptrace_scope=1";

    if (host->ptrace_scope >= SCOPE_NOBODY)
        return advise("set kernel.yama.ptrace_scope=1 in /etc/sysctl.d/ and reboot",
                      "kernel.yama.ptrace_scope is %d", host->ptrace_scope);
    // Root in a container lacks the capability that lets root past Yama.
    if (host->ptrace_scope >= (attaching ? SCOPE_DESCENDANTS : SCOPE_ADMIN) &&
        (!host->root || host->container))
        return advise(host->root ? DOCKER_PTRACE : lower_scope, "kernel.yama.ptrace_scope is %d",
                      host->ptrace_scope);
    if (host->seccomp)
        return advise(host->container ? DOCKER_PTRACE : LIFT_FILTER,
                      "a seccomp filter refuses ptrace");
    return advise(NULL, "a debugger or a security policy is in the way of ptrace (%s)",
                  g_strerror(error_number));
}

HostAdvice host_advice(const HostFacts *host, HostFeature feature, int error_number)
{
    switch (feature) {
    case HOST_PTRACE:
    case HOST_ATTACH:
        return advise_on_ptrace(host, feature, error_number);
    case HOST_DEBUG_SYMBOLS:
        return advise(host->root ? "apt-get install libc6-dbg" : "sudo apt-get install libc6-dbg",
                      "none are installed for the C library");
    default:
        return advise_on_perf(host, feature, error_number);
    }
}

// Linux gives IBS only cycles and the two raw codes for cycles and micro-ops.
static bool ibs_can_count(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_RAW
               ? attr->config == 0x76 || attr->config == 0xc1
               : attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES;
}

HostAdvice host_advice_on_event(const HostFacts *host, const struct perf_event_attr *attr,
                                int error_number)
{
    bool uses_ibs = host->ibs && attr->precise_ip;

    if (uses_ibs && (!ibs_can_count(attr) || attr->precise_ip > IBS_MOST_PRECISE))
        return advise("use cycles:pp, or leave out the p",
                      "AMD's precise sampling has only cycles and micro-ops, and only :p and :pp");
    if (uses_ibs && (attr->exclude_kernel || attr->exclude_user))
        return advise(host->root || host->perf_paranoid <= PARANOID_ALLOWS_KERNEL
                          ? "leave out the u or k"
                          : LOWER_PARANOID,
                      "AMD's precise sampling cannot tell user code from the kernel, so it needs "
                      "the right to sample both");
    if (error_number == EACCES || error_number == EPERM)
        return advise_on_perf(host, HOST_PERF_KERNEL, error_number);
    if (attr->precise_ip)
        return advise("use :P, which takes the best precision that there is",
                      "this processor cannot sample it so precisely");
    return advise(NULL, "this processor has no such counter (%s)", g_strerror(error_number));
}
