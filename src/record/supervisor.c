#include "record/supervisor.h"

#include "base/clock.h"
#include "perf/spec.h"
#include "target/signals.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#define SAMPLE_TICK_NS (4 * NS_PER_MS) // the kernel's usual tick; a timer can be no finer
#define WINDOW_TICK_NS (16 * NS_PER_MS)
#define SETTLING_NS (20 * NS_PER_MS)

struct Supervisor {
    ObserverSetup setup;
    Plan plan; // a copy, since the collector changes its own if ptrace is refused
    Launch *launch;
    GThread *thread;
    sem_t seized;
    int seize_errno;
    atomic_bool dismissed;
    GAsyncQueue *busy_pids;
};

static TracerOptions tracer_options(const Supervisor *supervisor)
{
    const Plan *plan = &supervisor->plan;
    uint64_t period_ns = NS_PER_S / plan->frequency_hz;
    uint64_t tick_ns =
        plan->tracer_samples_kernel ? MAX(period_ns, SAMPLE_TICK_NS) : WINDOW_TICK_NS;
    bool wants_more = plan->tracer_samples_user && period_ns < tick_ns;

    return (TracerOptions){
        .pid = supervisor->launch ? launch_pid(supervisor->launch) : plan->pid,
        .launched = supervisor->launch,
        .tick_ns = tick_ns,
        .interrupt_ns = wants_more                    ? period_ns
                        : plan->tracer_samples_kernel ? tick_ns
                                                      : 0,
        .detail_ns = wants_more ? period_ns * tick_ns / (tick_ns - period_ns) : 0,
        .cpu_count = (unsigned)CPU_COUNT(&plan->host.online),
        .only_for_windows =
            !plan->tracer_samples_kernel && perf_spec_is_clock((PerfSpec *)plan->specs->data),
        .frugal = !supervisor->setup.options->frequency_hz,
    };
}

static uint64_t work(const Supervisor *supervisor, Tracer *tracer, TracerOutcome *outcome)
{
    for (gpointer pid; (pid = g_async_queue_try_pop(supervisor->busy_pids));)
        tracer_seize_busy(tracer, GPOINTER_TO_INT(pid));
    return tracer_work(tracer, outcome);
}

// The job's other processes are stopping too, and each needs an answer first.
static void stop_with_program(Tracer *tracer, Launch *launch, TracerOutcome *outcome)
{
    int stop_signal = outcome->stop_signal;

    for (uint64_t end_ns = clock_now_ns() + SETTLING_NS; clock_now_ns() < end_ns;) {
        launch_sleep(launch, NS_PER_MS);
        tracer_work(tracer, outcome);
    }
    if (!outcome->ended)
        launch_follow_stop(launch, stop_signal);
}

static void stay_with_child(const Supervisor *supervisor, Tracer *tracer, TracerOutcome *outcome)
{
    Launch *launch = supervisor->launch;

    for (uint64_t sleep_ns = 0; !outcome->ended;) {
        launch_sleep(launch, sleep_ns);
        sleep_ns = work(supervisor, tracer, outcome);
        if (outcome->stop_signal)
            stop_with_program(tracer, launch, outcome);
    }
    if (outcome->told_to_stop)
        launch_note_stop_request(launch);
}

// A stopped tracer would hold the process up, so Ctrl-Z does nothing.
static void stay_attached(const Supervisor *supervisor, Tracer *tracer, TracerOutcome *outcome)
{
    uint64_t duration_ns = supervisor->setup.options->duration_ns;
    uint64_t end_ns = duration_ns ? supervisor->setup.begin_ns + duration_ns : UINT64_MAX;

    for (uint64_t now_ns; !supervisor->dismissed && (now_ns = clock_now_ns()) < end_ns;) {
        uint64_t sleep_ns = work(supervisor, tracer, outcome);
        int number = outcome->ended ? SIGTERM : signals_take(MIN(sleep_ns, end_ns - now_ns), NULL);

        if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
            break;
    }
}

static gpointer supervise(gpointer data)
{
    Supervisor *supervisor = data;
    g_auto(TracerObserver) observer = observer_new(supervisor->setup);
    TracerOptions options = tracer_options(supervisor);
    Tracer *tracer = tracer_new(&options, &observer);
    TracerOutcome outcome = { .wait_status = -1 };

    supervisor->seize_errno = supervisor->plan.traces ? tracer_seize(tracer) : 0;
    sem_post(&supervisor->seized);
    if (supervisor->launch)
        stay_with_child(supervisor, tracer, &outcome);
    else
        stay_attached(supervisor, tracer, &outcome);
    windows_await(supervisor->setup.windows);
    tracer_free(tracer);
    notes_post(supervisor->setup.notes, (Note){ NOTE_END, .outcome = outcome });
    return NULL;
}

Supervisor *supervisor_start(ObserverSetup setup, Launch *launch, int *seize_errno)
{
    Supervisor *supervisor = g_new(Supervisor, 1);

    *supervisor = (Supervisor){
        .setup = setup, .plan = *setup.plan, .launch = launch, .busy_pids = g_async_queue_new()
    };
    supervisor->setup.plan = &supervisor->plan;
    sem_init(&supervisor->seized, false, 0);
    supervisor->thread = g_thread_new("unskid-tracer", supervise, supervisor);
    TEMP_FAILURE_RETRY(sem_wait(&supervisor->seized));
    *seize_errno = supervisor->seize_errno;
    return supervisor;
}

void supervisor_note_busy(Supervisor *supervisor, pid_t pid)
{
    g_async_queue_push(supervisor->busy_pids, GINT_TO_POINTER(pid));
}

void supervisor_dismiss(Supervisor *supervisor)
{
    if (supervisor->launch)
        kill(launch_pid(supervisor->launch), SIGKILL);
    supervisor->dismissed = true;
}

void supervisor_free(Supervisor *supervisor)
{
    g_thread_join(supervisor->thread);
    g_async_queue_unref(supervisor->busy_pids);
    g_free(supervisor);
}
