#include "record/counting/measure.h"

#include "base/clock.h"
#include "profile/stat_event.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    int user, kernel; // -1 if the host refuses
} Counters;

static int open_counter(const StatEvent *event, pid_t pid, bool kernel)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = event->type,
        .config = event->config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_user = kernel,
        .exclude_kernel = !kernel,
        .exclude_hv = 1,
    };

    return (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

// Another vendor's code would open too, and count something else.
static bool find_event(const Profile *profile, guint index, StatEvent *event)
{
    const Observation *observed = &g_array_index(profile->observations, Observation, index);

    *event = stat_event_parse(observed->event, profile->run.cpu_name);
    return observed->state == OBSERVED_VALUE && event->metric > METRIC_NONE &&
           event->type != PERF_TYPE_TRACEPOINT && !event->one_core_kind &&
           (event->vendor == VENDOR_ANY ||
            event->vendor == stat_event_vendor(profile->run.cpu_name));
}

bool measure_is_possible(const Profile *profile)
{
    StatEvent event;

    for (guint i = 0; i < profile->observations->len; i++) {
        int fd = find_event(profile, i, &event) && event.type != PERF_TYPE_SOFTWARE
                     ? open_counter(&event, 0, false)
                     : -1;

        if (fd >= 0)
            return close(fd) == 0;
    }
    return false;
}

// Closes the counter. Negative if there is no count.
static double take_count(int fd)
{
    struct {
        uint64_t value, enabled_ns, running_ns;
    } counted;

    if (fd < 0)
        return -1;
    bool has_count = read(fd, &counted, sizeof counted) == sizeof counted && counted.running_ns;
    close(fd);
    return has_count ? round((double)counted.value *
                             ((double)counted.enabled_ns / (double)counted.running_ns))
                     : -1;
}

// Returns its wait status.
static int await_end(Launch *launch)
{
    pid_t changed;
    int status = -1;

    while ((changed = waitpid(launch_pid(launch), &status, WNOHANG | WUNTRACED)) >= 0) {
        if (!changed)
            launch_sleep(launch, NS_PER_S);
        else if (WIFSTOPPED(status))
            launch_follow_stop(launch, WSTOPSIG(status));
    }
    return status;
}

bool measure_observations(Launch *launch, Profile *profile, GError **error)
{
    guint count = profile->observations->len;
    g_autofree Counters *counters = g_new(Counters, count);
    StatEvent event;

    for (guint i = 0; i < count; i++)
        counters[i] = !find_event(profile, i, &event)
                          ? (Counters){ -1, -1 }
                          : (Counters){ open_counter(&event, launch_pid(launch), false),
                                        open_counter(&event, launch_pid(launch), true) };
    bool ran = launch_release(launch, error);
    bool alike = await_end(launch) == profile->counting.wait_status;

    if (ran && !alike)
        profile_warn(profile,
                     "The second run did not end as the first did, so its counters are left out.");
    for (guint i = 0; i < count; i++) {
        Observation *observed = &g_array_index(profile->observations, Observation, i);

        observed->user = take_count(counters[i].user);
        observed->kernel = take_count(counters[i].kernel);
        observed->measured = alike && (observed->user >= 0 || observed->kernel >= 0);
    }
    return ran;
}
