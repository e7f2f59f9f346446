#include "record/plan.h"

#include "base/error.h"
#include "perf/spec.h"
#include "profile/event_name.h"
#include "target/host/host.h"
#include "target/perf_rings.h"
#include "target/task.h"

#include <errno.h>
#include <unistd.h>

// Primes, so that samples do not keep step with a program's own timers.
#define PERF_HZ 2003
#define EARLY_HZ 4999 // at the start of a run, so that one of a tenth of a second gets 500 samples
#define SLOW_HZ 997   // for samples that stop the thread or copy much stack, or are all the cost
// 8 KiB held the whole stack for 90% of cc1's samples, and 95% of perl's, whose frames hold a
// BUFSIZ buffer. This is that buffer and half as much again.
#define USUAL_STACK_BYTES (12 << 10)
#define DEEP_STACK_BYTES (48 << 10)
// One thread unwinds the stacks of all CPUs, so on a larger host it gets fewer from each.
#define MOST_CPUS_AT_FULL_RATE 16

void plan_clear(Plan *plan)
{
    g_clear_pointer(&plan->specs, g_array_unref);
    g_clear_pointer(&plan->perf_refusal, g_free);
}

static char *words_of(HostAdvice advice)
{
    return advice.remedy ? g_strdup_printf("%s; to change that: %s", advice.reason, advice.remedy)
                         : g_strdup(advice.reason);
}

static char *refusal_of(const Plan *plan, HostFeature feature, int error_number)
{
    return words_of(host_advice(&plan->host, feature, error_number));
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

static PerfSpec *spec_at(const Plan *plan, guint index)
{
    return &g_array_index(plan->specs, PerfSpec, index);
}

// Tries the event on the first CPU of each kind. Returns an errno; ENODEV if no CPU is of its kind.
static int probe_counter(const Plan *plan, const PerfSpec *spec)
{
    struct perf_event_attr attr, tried = { 0 };
    int failure = ENODEV;

    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (perf_attr_on_cpu(spec, &plan->host, cpu, &attr) &&
            memcmp(&attr, &tried, sizeof attr) != 0 && (failure = host_probe_event(tried = attr)))
            break;
    return failure;
}

static bool refuse_counter(const Plan *plan, const PerfSpec *spec, int failure, GError **error)
{
    int no_counters = host_probe(HOST_PMU);
    g_autofree char *refusal =
        no_counters ? refusal_of(plan, HOST_PMU, no_counters)
        : failure == ENODEV && spec->core_kind[0]
            ? g_strdup_printf("this processor has no cores of the kind %s", spec->core_kind)
            : words_of(host_advice_on_event(&plan->host, &spec->attr, failure));

    return error_set(
        error, ERROR_REFUSED, "cannot sample '%s': %s.%s Without -e, unskid needs no counters",
        spec->name, refusal,
        !no_counters && plan->host.core_kind_count && !spec->core_kind[0]
            ? " If only one kind of core has it, write cpu_core/NAME/ or cpu_atom/NAME/."
            : "");
}

// Settles the precision of ":P" too.
static bool check_counter(const Plan *plan, PerfSpec *spec, GError **error)
{
    int failure;

    spec->attr.exclude_kernel |= plan->user_only;
    if (spec->most_precise)
        spec->attr.precise_ip = EVENT_MOST_PRECISE;
    while ((failure = probe_counter(plan, spec)) && spec->most_precise && spec->attr.precise_ip)
        spec->attr.precise_ip--;
    return !failure || refuse_counter(plan, spec, failure, error);
}

static bool check_counters(const Plan *plan, GError **error)
{
    for (guint i = 0; i < plan->specs->len; i++)
        if (spec_at(plan, i)->attr.type != PERF_TYPE_SOFTWARE &&
            !check_counter(plan, spec_at(plan, i), error))
            return false;
    return true;
}

static bool samples_cpu_time(const Plan *plan)
{
    return perf_spec_is_clock(spec_at(plan, 0)) && !spec_at(plan, 0)->attr.exclude_kernel;
}

static bool needs_perf(const Plan *plan)
{
    return plan->specs->len > 1 || !samples_cpu_time(plan);
}

// Takes over `refusal`.
static bool drop_perf(const RecordOptions *options, Plan *plan, char *refusal, GError **error)
{
    plan->perf_refusal = refusal;
    plan->perf = plan->user_only = false;
    return (!needs_perf(plan) && options->sampler != SAMPLER_PERF) ||
           error_set(error, ERROR_REFUSED,
                     "cannot sample with perf: %s. Without %s, unskid uses ptrace instead", refusal,
                     needs_perf(plan) ? "-e" : "--sampler");
}

static bool choose_sampler(const RecordOptions *options, Plan *plan, GError **error)
{
    if (options->sampler == SAMPLER_PTRACE)
        return !needs_perf(plan) ||
               error_set(error, ERROR_USAGE, "the ptrace sampler has only cpu-clock, not '%s'",
                         options->events);

    int failure = host_probe(HOST_PERF);
    if (failure)
        return drop_perf(options, plan, refusal_of(plan, HOST_PERF, failure), error);
    plan->perf = true;
    plan->user_only = host_probe(HOST_PERF_KERNEL);
    return check_counters(plan, error);
}

// The kernel refuses a hardware event above its limit, and throttles a clock.
static void choose_rate(const RecordOptions *options, Plan *plan)
{
    bool is_cheap = plan->perf && !options->no_trace &&
                    (options->stacks == STACKS_NONE ||
                     (options->stacks == STACKS_USUAL &&
                      CPU_COUNT(&plan->host.online) <= MOST_CPUS_AT_FULL_RATE));

    plan->stack_bytes = options->stacks == STACKS_USUAL  ? USUAL_STACK_BYTES
                        : options->stacks == STACKS_DEEP ? DEEP_STACK_BYTES
                                                         : 0;
    plan->frequency_hz = options->frequency_hz ?: is_cheap ? PERF_HZ : SLOW_HZ;
    if (plan->perf)
        plan->frequency_hz = CLAMP(plan->host.perf_max_hz, 1, plan->frequency_hz);
}

static void share_out_work(const RecordOptions *options, Plan *plan)
{
    bool forbids_ptrace = options->sampler == SAMPLER_PERF && options->no_trace;

    choose_rate(options, plan);
    plan->tracer_samples_user = !plan->perf;
    plan->tracer_samples_kernel =
        !plan->perf || (plan->user_only && samples_cpu_time(plan) && !forbids_ptrace);
    plan->traces = plan->windows || plan->tracer_samples_kernel;
}

bool plan_choose(const RecordOptions *options, Plan *plan, GError **error)
{
    *plan =
        (Plan){ .host = host_facts(),
                .specs = perf_spec_parse(options->events ? options->events : "cpu-clock", error),
                .windows = !options->no_trace,
                .max_pause_ns = options->max_pause_ns };
    if (!plan->specs || (!options->argv && !check_process(options->pid, plan, error)) ||
        !choose_sampler(options, plan, error))
        return false;
    share_out_work(options, plan);
    return true;
}

static unsigned early_hz(const Plan *plan, const RecordOptions *options)
{
    bool by_default = !options->frequency_hz && !options->delay_ns && !needs_perf(plan);

    return options->argv && by_default && EARLY_HZ <= plan->host.perf_max_hz ? EARLY_HZ : 0;
}

bool plan_start_perf(Plan *plan, const RecordOptions *options, pid_t pid, PerfFeed *feed,
                     PerfSampler **sampler, GError **error)
{
    PerfSamplerOptions wanted = { .host = &plan->host,
                                  .specs = plan->specs,
                                  .pid = pid,
                                  .launched = options->argv,
                                  .repeated = plan->perf_has_started,
                                  .frequency_hz = plan->frequency_hz,
                                  .early_hz = early_hz(plan, options),
                                  .user_only = plan->user_only,
                                  .stack_bytes = plan->stack_bytes };
    g_autoptr(GError) failure = NULL;

    if (!plan->perf)
        return true;
    if ((*sampler = perf_sampler_new(&wanted, feed, &failure)))
        return plan->perf_has_started = true;
    plan->perf_is_crowded_out = true;
    if (!drop_perf(options, plan, g_strdup(failure->message), error))
        return false;
    share_out_work(options, plan);
    return true;
}

bool plan_confirm(Plan *plan, const RecordOptions *options, Profile *profile, GError **error)
{
    // A filter may answer ptrace by killing the caller, so a child tries first.
    int failure = plan->traces && plan->host.seccomp ? host_probe(HOST_PTRACE) : 0;

    if (plan->frequency_hz < options->frequency_hz)
        profile_warn(profile,
                     "The rate was lowered to %u samples a second, which is all that "
                     "kernel.perf_event_max_sample_rate allows.",
                     plan->frequency_hz);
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
    return refusal_of(plan, plan->pid ? HOST_ATTACH : HOST_PTRACE, error_number);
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
    if (plan->perf_is_crowded_out)
        return g_strconcat("sampling with ptrace, since ", plan->perf_refusal, NULL);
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
