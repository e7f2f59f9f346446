#include "record/plan.h"

#include "base/error.h"
#include "perf/spec.h"
#include "target/host/host.h"
#include "target/task.h"

#include <errno.h>
#include <unistd.h>

// Primes, so that samples do not keep step with a program's own timers.
#define PERF_HZ 2003
#define SLOW_HZ 997 // for samples that stop the thread or copy its stack, or are all the cost

void plan_clear(Plan *plan)
{
    g_clear_pointer(&plan->specs, g_array_unref);
    g_clear_pointer(&plan->perf_refusal, g_free);
}

static char *refusal_of(HostFeature feature, int error_number)
{
    HostAdvice advice = host_advice(host_settings(), feature, error_number);

    return advice.remedy ? g_strdup_printf("%s; to change that: %s", advice.reason, advice.remedy)
                         : g_strdup(advice.reason);
}

static bool check_process(pid_t pid, Plan *plan, GError **error)
{
    TaskStatus status;

    if (!task_status(pid, &status) || (status.state == 'Z' && status.threads == 1))
        return error_set(error, ERROR_FAILED,
                         "there is no running process %d; 'pgrep -a NAME' "
                         "finds a process's id",
                         pid);
    if (geteuid() != 0 && status.uid != geteuid())
        return error_set(error, ERROR_REFUSED,
                         "process %d belongs to another user (uid %u): run "
                         "unskid as that user, or with sudo",
                         pid, status.uid);
    plan->pid = status.pid;
    return true;
}

static const PerfSpec *spec_at(const Plan *plan, guint index)
{
    return &g_array_index(plan->specs, PerfSpec, index);
}

static bool check_counters(const Plan *plan, GError **error)
{
    for (guint i = 0; i < plan->specs->len; i++) {
        const PerfSpec *spec = spec_at(plan, i);
        HostFeature feature = spec->attr.precise_ip ? HOST_PRECISE : HOST_PMU;
        int failure = spec->attr.type == PERF_TYPE_SOFTWARE ? 0 : host_probe(feature);
        g_autofree char *refusal = failure ? refusal_of(feature, failure) : NULL;

        if (refusal)
            return error_set(error, ERROR_REFUSED,
                             "cannot sample '%s': %s. Without -e, unskid needs no counters",
                             spec->name, refusal);
    }
    return true;
}

static bool samples_cpu_time(const Plan *plan)
{
    return perf_spec_is_clock(spec_at(plan, 0)) && !spec_at(plan, 0)->attr.exclude_kernel;
}

static bool choose_sampler(const RecordOptions *options, Plan *plan, GError **error)
{
    bool needs_perf = plan->specs->len > 1 || !samples_cpu_time(plan);
    int failure = options->sampler == SAMPLER_PTRACE ? 0 : host_probe(HOST_PERF);

    if (options->sampler == SAMPLER_PTRACE && needs_perf)
        return error_set(error, ERROR_USAGE, "the ptrace sampler has only cpu-clock, not '%s'",
                         options->events);
    if (failure)
        plan->perf_refusal = refusal_of(HOST_PERF, failure);
    if (failure && (needs_perf || options->sampler == SAMPLER_PERF))
        return error_set(error, ERROR_REFUSED,
                         "cannot sample with perf: %s. Without %s, unskid "
                         "uses ptrace instead",
                         plan->perf_refusal, needs_perf ? "-e" : "--sampler");
    plan->perf = !failure && options->sampler != SAMPLER_PTRACE;
    plan->user_only = plan->perf && host_probe(HOST_PERF_KERNEL);
    return check_counters(plan, error);
}

bool plan_choose(const RecordOptions *options, Plan *plan, Profile *profile, GError **error)
{
    *plan =
        (Plan){ .specs = perf_spec_parse(options->events ? options->events : "cpu-clock", error),
                .windows = !options->no_trace };
    if (!plan->specs || (!options->argv && !check_process(options->pid, plan, error)) ||
        !choose_sampler(options, plan, error))
        return false;

    bool forbids_ptrace = options->sampler == SAMPLER_PERF && options->no_trace;
    plan->frequency_hz = options->frequency_hz ? options->frequency_hz
                         : plan->perf && !options->stacks && !options->no_trace ? PERF_HZ
                                                                                : SLOW_HZ;
    plan->tracer_samples_user = !plan->perf;
    plan->tracer_samples_kernel =
        !plan->perf || (plan->user_only && samples_cpu_time(plan) && !forbids_ptrace);
    plan->traces = plan->windows || plan->tracer_samples_kernel;

    // A filter may answer ptrace by killing the caller, so a child tries first.
    int failure = plan->traces && host_settings().seccomp ? host_probe(HOST_PTRACE) : 0;
    return !failure || plan_drop_ptrace(plan, failure, profile, error);
}

static char *ptrace_refusal(const Plan *plan, int error_number)
{
    TaskStatus status = { 0 }, tracer_status = { 0 };
    TaskUsage tracer = { .name = "a debugger" };

    task_status(plan->pid ? plan->pid : getpid(), &status);
    task_status(status.tracer_pid, &tracer_status);
    task_usage(tracer_status.pid, &tracer);
    if (status.tracer_pid)
        return g_strdup_printf("the program is already traced by %s (process %d), and can have "
                               "only one tracer; detach that first",
                               tracer.name, tracer_status.pid);
    if (error_number == ESRCH)
        return g_strdup("the process has ended");
    if (plan->pid && !host_probe(HOST_ATTACH))
        return g_strdup("the process has privileges or has forbidden tracing; use sudo");
    return refusal_of(plan->pid ? HOST_ATTACH : HOST_PTRACE, error_number);
}

bool plan_drop_ptrace(Plan *plan, int error_number, Profile *profile, GError **error)
{
    g_autofree char *refusal = ptrace_refusal(plan, error_number);

    if (plan->perf_refusal)
        return error_set(error, ERROR_REFUSED, "cannot sample with perf (%s) or with ptrace (%s)",
                         plan->perf_refusal, refusal);
    if (!plan->perf)
        return error_set(error, ERROR_REFUSED, "cannot sample with ptrace: %s", refusal);
    profile_warn(profile, "ptrace is refused: %s. So %s%s%s.", refusal,
                 plan->windows ? "there are no trace windows, and blame is only inferred" : "",
                 plan->windows && plan->tracer_samples_kernel ? ", and " : "",
                 plan->tracer_samples_kernel ? "time in the kernel reaches no instruction" : "");
    plan->traces = plan->windows = plan->tracer_samples_kernel = false;
    return true;
}

bool plan_misses_kernel_time(const Plan *plan)
{
    return plan->user_only && samples_cpu_time(plan) && !plan->tracer_samples_kernel;
}

char *plan_describe(const Plan *plan)
{
    if (plan->perf_refusal)
        return g_strdup("sampling with ptrace, since perf is refused ('unskid doctor' says why)");
    if (!plan->perf)
        return g_strdup("sampling with ptrace");
    return g_strconcat("sampling with perf",
                       !plan->user_only ? ""
                       : plan->tracer_samples_kernel
                           ? " in user code, and with ptrace in the kernel"
                           : ", in user code only",
                       NULL);
}
