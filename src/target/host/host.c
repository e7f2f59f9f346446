#include "target/host/host.h"

#include "base/remote.h"
#include "capture/capture.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBE_PERIOD 1000000

// Runs in a child process: no GLib.
typedef int Attempt(HostFeature feature);

// The child sends no SIGCHLD, so it can be waited for even if that signal is ignored.
static pid_t fork_quietly(void)
{
    return (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
}

// A seccomp filter may answer a forbidden call by killing the caller, with a core dump.
static int attempt_in_child(Attempt *attempt, HostFeature feature)
{
    pid_t child = fork_quietly();
    int status;

    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
        _exit(attempt(feature));
    }
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

int host_probe_event(struct perf_event_attr attr)
{
    attr.size = sizeof attr;
    attr.sample_period = PROBE_PERIOD;
    attr.disabled = true;

    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? errno : close(fd);
}

static int open_event(HostFeature feature)
{
    bool hardware = feature == HOST_PMU || feature == HOST_PRECISE;
    struct perf_event_attr attr = {
        .type = hardware ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .config = hardware ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK,
        .exclude_kernel = feature != HOST_PERF_KERNEL,
        .precise_ip = feature == HOST_PRECISE ? 2 : 0,
    };
    int failure = host_probe_event(attr);

    if (feature != HOST_PRECISE || (failure != EINVAL && failure != EOPNOTSUPP))
        return failure;

    // AMD's precise sampling cannot leave the kernel out.
    attr.exclude_kernel = false;
    return host_probe_event(attr) ? failure : 0;
}

// `pid` is a fork of this process, so it has `word` at the same address.
static int trace_and_read(pid_t pid)
{
    static const long word = 1;
    long copy;

    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) < 0 ||
        !remote_read(pid, (uint64_t)&word, &copy, sizeof copy))
        return errno;
    return 0;
}

static int trace_child(G_GNUC_UNUSED HostFeature feature)
{
    int hold[2];
    pid_t child = pipe(hold) < 0 ? -1 : fork_quietly();

    if (child < 0)
        return errno;
    if (child == 0) {
        // Waits until the parent closes the pipe, or dies.
        close(hold[1]);
        _exit(read(hold[0], &(char){ 0 }, 1) < 0);
    }

    int result = trace_and_read(child);
    close(hold[1]);
    waitpid(child, NULL, __WALL);
    return result;
}

static int trace_parent(G_GNUC_UNUSED HostFeature feature)
{
    return trace_and_read(getppid());
}

// Yama treats a parent like any other process that is not a descendant.
static int be_traced_by_child(HostFeature feature)
{
    return attempt_in_child(trace_parent, feature);
}

// Looks for a source line in the C library, just as a report would.
static int find_debug_symbols(void)
{
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    g_autoptr(Capture) capture = capture_new_live(profile);
    SiteId site = capture_site(capture, getpid(), (uintptr_t)gnu_get_libc_version);

    capture_add_source(capture, site);
    return profile_source_frame(profile, site) ? 0 : ENOENT;
}

int host_probe(HostFeature feature)
{
    switch (feature) {
    case HOST_PTRACE:
        return attempt_in_child(trace_child, feature);
    case HOST_ATTACH:
        return attempt_in_child(be_traced_by_child, feature);
    case HOST_DEBUG_SYMBOLS:
        return find_debug_symbols();
    default:
        return attempt_in_child(open_event, feature);
    }
}
