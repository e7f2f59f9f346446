// From a refusal and the host's settings to its cause and its cure.
#include "target/host/host.h"

#include <errno.h>

#define DOCKER_PERF "docker run --cap-add PERFMON ..."
#define DOCKER_PTRACE "docker run --cap-add SYS_PTRACE ..."
#define LIFT_FILTER "start unskid outside the service or sandbox that set the filter"

enum { SCOPE_DESCENDANTS = 1, SCOPE_ADMIN = 2, SCOPE_NOBODY = 3 };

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

static HostAdvice advise_on_missing_counters(HostSettings host, HostFeature feature)
{
    const char *what = feature == HOST_PRECISE ? "precise sampling" : "hardware counters";

    if (host.virtual_machine)
        return advise("use bare metal, or a virtual machine that has a PMU (QEMU: -cpu host)",
                      "this virtual machine offers no %s", what);
    return advise(NULL, "the kernel offers no %s for this processor", what);
}

// The kernel's own check fails with EACCES, and a seccomp filter nearly always with another errno.
static HostAdvice advise_on_perf(HostSettings host, HostFeature feature, int error_number)
{
    bool hardware = feature == HOST_PMU || feature == HOST_PRECISE;
    bool refused = error_number == EACCES || error_number == EPERM || error_number == ENOSYS;
    bool too_paranoid = host.perf_paranoid > (feature == HOST_PERF_KERNEL ? 1 : 2);

    if (!refused)
        return hardware ? advise_on_missing_counters(host, feature)
                        : advise(NULL, "perf_event_open: %s", g_strerror(error_number));
    if (host.perf_paranoid == INT_MIN)
        return advise(NULL, "this kernel has no perf events");
    if (error_number == EACCES && too_paranoid)
        return advise(host.container && host.root ? DOCKER_PERF
                                                  : "sudo sysctl kernel.perf_event_paranoid=1",
                      "kernel.perf_event_paranoid is %d", host.perf_paranoid);
    if (host.seccomp)
        return advise(host.container ? DOCKER_PERF : LIFT_FILTER,
                      "a seccomp filter refuses perf_event_open");
    return advise(NULL, "a security policy refuses perf_event_open (%s)", g_strerror(error_number));
}

static HostAdvice advise_on_ptrace(HostSettings host, HostFeature feature, int error_number)
{
    bool attaching = feature == HOST_ATTACH;
    const char *lower_scope = attaching ? "sudo sysctl kernel.yama.ptrace_scope=0"
                                        : "sudo sysctl kernel.yama.ptrace_scope=1";

    if (host.ptrace_scope >= SCOPE_NOBODY)
        return advise("set kernel.yama.ptrace_scope=1 in /etc/sysctl.d/ and reboot",
                      "kernel.yama.ptrace_scope is %d", host.ptrace_scope);
    // Root in a container lacks the capability that lets root past Yama.
    if (host.ptrace_scope >= (attaching ? SCOPE_DESCENDANTS : SCOPE_ADMIN) &&
        (!host.root || host.container))
        return advise(host.root ? DOCKER_PTRACE : lower_scope, "kernel.yama.ptrace_scope is %d",
                      host.ptrace_scope);
    if (host.seccomp)
        return advise(host.container ? DOCKER_PTRACE : LIFT_FILTER,
                      "a seccomp filter refuses ptrace");
    return advise(NULL, "a debugger or a security policy is in the way of ptrace (%s)",
                  g_strerror(error_number));
}

HostAdvice host_advice(HostSettings settings, HostFeature feature, int error_number)
{
    switch (feature) {
    case HOST_PTRACE:
    case HOST_ATTACH:
        return advise_on_ptrace(settings, feature, error_number);
    case HOST_DEBUG_SYMBOLS:
        return advise(settings.root ? "apt-get install libc6-dbg"
                                    : "sudo apt-get install libc6-dbg",
                      "none are installed for the C library");
    default:
        return advise_on_perf(settings, feature, error_number);
    }
}
