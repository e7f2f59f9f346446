#include "base/clock.h"
#include "target/ptrace/repair.h"
#include "target/ptrace/state.h"
#include "target/ptrace/watch.h"
#include "target/signals.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define LONGEST_SLEEP_NS (100 * NS_PER_MS)
#define MOST_STOPS_AT_ONCE 256
// Calls that are followed however fast they come: enough to see a program start, or a child ask
// to be traced by its parent.
#define FIRST_CALLS_OF_PROGRAM 200
#define FIRST_CALLS_OF_CHILD 8

Tracer *tracer_new(const TracerOptions *options, const TracerObserver *observer)
{
    Tracer *tracer = g_new(Tracer, 1);

    *tracer = (Tracer){ .options = *options,
                        .observer = *observer,
                        .tracees = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                        .tickers = tickers_new(options->tick_ns),
                        .outcome.wait_status = -1 };
    return tracer;
}

static Tracee *find(const Tracer *tracer, pid_t tid)
{
    return g_hash_table_lookup(tracer->tracees, GINT_TO_POINTER(tid));
}

static Tracee *tracer_add(Tracer *tracer, pid_t pid, pid_t tid)
{
    Tracee *tracee = g_new(Tracee, 1);

    *tracee = (Tracee){
        .pid = pid,
        .tid = tid,
        .launched = tracer->options.launched,
        .ration = { .calls =
                        tid == tracer->options.pid ? FIRST_CALLS_OF_PROGRAM : FIRST_CALLS_OF_CHILD,
                    .counted_ns = clock_now_ns() },
        .ticker.stage = tracer->options.launched ? TICKER_WANTED : TICKER_NONE,
    };
    g_hash_table_insert(tracer->tracees, GINT_TO_POINTER(tid), tracee);
    return tracee;
}

void tracer_remove(Tracer *tracer, Tracee *tracee)
{
    tracer->observer.news(tracer->observer.context,
                          (TaskNews){ TASK_ENDED, .pid = tracee->pid, .tid = tracee->tid });
    if (tracee->tid == tracee->pid)
        ticker_process_ended(tracer->tickers, tracee->pid);
    else
        ticker_thread_ended(tracer->tickers, tracee);
    g_hash_table_remove(tracer->tracees, GINT_TO_POINTER(tracee->tid));
}

// A thread that fails may have ended, or be the child of one that is traced already.
static int seize_new_threads(Tracer *tracer)
{
    g_autoptr(GArray) tids = task_list(tracer->options.pid);
    int failure = ESRCH;

    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);

        if (find(tracer, tid))
            continue;
        if (ptrace(PTRACE_SEIZE, tid, NULL, (long)TRACE_OPTIONS) == 0)
            watch_start(tracer_add(tracer, tracer->options.pid, tid));
        else
            failure = errno;
    }
    return failure;
}

int tracer_seize(Tracer *tracer)
{
    guint before;
    int failure;

    do {
        before = g_hash_table_size(tracer->tracees);
        failure = seize_new_threads(tracer);
    } while (g_hash_table_size(tracer->tracees) > before);
    return before ? 0 : failure;
}

static Tracee *adopt(Tracer *tracer, pid_t tid)
{
    TaskStatus status = { .pid = tid };

    task_status(tid, &status);
    tracer->observer.news(tracer->observer.context,
                          (TaskNews){ TASK_STARTED, status.pid, tid,
                                      status.pid == tid ? status.parent_pid : status.pid });
    return tracer_add(tracer, status.pid, tid);
}

// A new thread's first stop is an event. Other strangers are untraced children of unskid.
static void handle(Tracer *tracer, pid_t tid, int status, const struct rusage *usage)
{
    Tracee *tracee = find(tracer, tid);
    bool is_program = tid == tracer->options.pid;

    if (WIFSTOPPED(status) && (tracee || status >> 16)) {
        tracer_handle_stop(tracer, tracee ? tracee : adopt(tracer, tid), status);
    } else if (WIFSTOPPED(status)) {
        if (is_program)
            tracer->outcome.stop_signal = WSTOPSIG(status);
    } else {
        if (tracee)
            tracer_remove(tracer, tracee);
        if (is_program)
            tracer->outcome = (TracerOutcome){ true, status, clock_ns_of(usage->ru_utime),
                                               clock_ns_of(usage->ru_stime),
                                               .told_to_stop = tracer->outcome.told_to_stop };
    }
}

// False if more may be waiting.
static bool handle_waiting(Tracer *tracer)
{
    struct rusage usage;
    int status;

    for (unsigned count = 0; count < MOST_STOPS_AT_ONCE; count++) {
        pid_t tid = wait4(-1, &status, WNOHANG | WUNTRACED | __WALL, &usage);

        if (tid <= 0)
            return true;
        handle(tracer, tid, status, &usage);
    }
    return false;
}

// Nothing reports the end of a process that is neither a child nor traced.
static void look_for_end(Tracer *tracer)
{
    g_autoptr(GArray) tids = task_list(tracer->options.pid);
    TaskUsage usage;

    if (tids->len <= 1 && (!task_usage(tracer->options.pid, &usage) || usage.state == 'Z'))
        tracer->outcome.ended = true;
}

static void poll_all(Tracer *tracer, uint64_t now_ns)
{
    WatchRound round = { &tracer->observer,
                         tracer->options.interrupt_ns,
                         tracer->options.detail_ns,
                         now_ns,
                         g_hash_table_size(tracer->tracees),
                         tracer->options.frugal };
    GHashTableIter each;
    gpointer tracee;

    tracer->next_poll_ns = now_ns + LONGEST_SLEEP_NS;
    for (g_hash_table_iter_init(&each, tracer->tracees);
         g_hash_table_iter_next(&each, NULL, &tracee);) {
        uint64_t next_ns = watch_poll(&round, tracee);

        tracer->next_poll_ns = MIN(tracer->next_poll_ns, next_ns);
    }
    if (!tracer->options.launched && !find(tracer, tracer->options.pid))
        look_for_end(tracer);
}

uint64_t tracer_work(Tracer *tracer, TracerOutcome *outcome)
{
    bool idle = handle_waiting(tracer);
    uint64_t now_ns = clock_now_ns();

    if (now_ns >= tracer->next_poll_ns)
        poll_all(tracer, now_ns);
    *outcome = tracer->outcome;
    tracer->outcome.stop_signal = 0;
    return idle ? tracer->next_poll_ns - now_ns : 0;
}

// A thread that is left to the kernel to let go keeps its timeout, but an ignored signal in that
// last moment would cut its call short. So where those come, each is stopped and let go here.
// A repeated wait is woken at once, since it may last for ever; a transfer gets time to finish.
static void nudge(G_GNUC_UNUSED gpointer tid, gpointer value, gpointer data)
{
    const Tracer *tracer = data;
    Tracee *tracee = value;
    bool wakes = tracee->repair.stage == REPAIR_RUNNING
                     ? tracer->impatient || !tracee->repair.piece_bytes
                     : tracer->pestered && !tracee->group_stopped && !repair_needs_tracer(tracee);

    if (wakes && !tracee->interrupted)
        tracee->interrupted = ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) == 0;
}

static gboolean is_entangled(G_GNUC_UNUSED gpointer tid, gpointer value,
                             G_GNUC_UNUSED gpointer data)
{
    const Tracee *tracee = value;

    return tracee->interrupted || tracee->skipping || repair_needs_tracer(tracee);
}

void tracer_free(Tracer *tracer)
{
    uint64_t start_ns = clock_now_ns();

    tracer->closing = true;
    for (uint64_t waited_ns = 0; waited_ns < 2 * NS_PER_S; waited_ns = clock_now_ns() - start_ns) {
        tracer->impatient = waited_ns > NS_PER_S;
        handle_waiting(tracer);
        g_hash_table_foreach(tracer->tracees, nudge, tracer);
        if (!g_hash_table_find(tracer->tracees, is_entangled, NULL))
            break;
        signals_take(NS_PER_MS, NULL);
    }
    g_hash_table_unref(tracer->tracees);
    tickers_free(tracer->tickers);
    g_free(tracer);
}
