#include "base/clock.h"
#include "target/ptrace/debuggers.h"
#include "target/ptrace/repair.h"
#include "target/ptrace/state.h"
#include "target/ptrace/watch.h"
#include "target/signals.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_SLEEP_NS (100 * NS_PER_MS)
#define MOST_STOPS_AT_ONCE 256
#define FIRST_POLL_SPACING_NS (2 * NS_PER_MS) // of idle threads, as it will be later
// Each waking costs a pass over all threads, here and in wait4(), so many idle ones share one.
#define MANY_IDLE_THREADS 64
#define IDLE_BATCH_NS (16 * NS_PER_MS)
#define MOST_IDLE_POLLS_AT_ONCE 8 // a stopped thread may be waiting meanwhile
// Calls that are followed however fast they come: enough to see a program start, or a child ask to
// be traced by a parent that was not known for a debugger.
#define FIRST_CALLS_OF_PROGRAM 200
#define FIRST_CALLS_OF_CHILD 8
// Setting up a task takes some ten stops, or a fifth of a millisecond. The first figure covers a
// pool of workers, and the second keeps the cost to about 4%.
#define MOST_SAVED_BIRTHS 256
#define BIRTHS_PER_S 200
#define YOUTH_NS \
    (8 * NS_PER_MS) // a new task is not polled before this, since most are gone by then

Tracer *tracer_new(const TracerOptions *options, const TracerObserver *observer)
{
    Tracer *tracer = g_new(Tracer, 1);

    *tracer = (Tracer){ .options = *options,
                        .observer = *observer,
                        .tracees = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                        .tickers = tickers_new(options->tick_ns),
                        .births = MOST_SAVED_BIRTHS,
                        .births_ns = clock_now_ns(),
                        .executables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .outcome.wait_status = -1 };
    return tracer;
}

Tracee *tracer_find(const Tracer *tracer, pid_t tid)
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
        .ration = { .calls = tid == tracer->options.pid ? FIRST_CALLS_OF_PROGRAM
                             : tid == pid               ? FIRST_CALLS_OF_CHILD
                                                        : 0,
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
    tracer->busy_threads -= tracer->busy_threads && watch_is_busy(tracee, clock_now_ns());
    if (tracee->tid == tracee->pid)
        ticker_process_ended(tracer->tickers, tracee->pid);
    else
        ticker_thread_ended(tracer->tickers, tracee);
    g_hash_table_remove(tracer->tracees, GINT_TO_POINTER(tracee->tid));
}

// A thread that fails may have ended, or be the child of one that is traced already. Returns false
// if none was new.
static bool seize_new_threads(Tracer *tracer, pid_t pid, bool may_trace, int *failure)
{
    g_autoptr(GArray) tids = task_list(pid);
    bool any = false;

    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);

        if (tracer_find(tracer, tid))
            continue;
        if (ptrace(PTRACE_SEIZE, tid, NULL, (long)TRACE_OPTIONS)) {
            *failure = errno;
            continue;
        }

        Tracee *tracee = tracer_add(tracer, pid, tid);
        watch_start(tracee);
        if (!tracee->watch.busy_ns)
            tracee->watch.next_ns = clock_now_ns() + i * FIRST_POLL_SPACING_NS;
        // Its calls can be followed only from a stop on.
        tracee->may_trace = may_trace;
        tracee->interrupted = may_trace && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
        any = true;
    }
    return any;
}

// A launched program has yet to exec.
int tracer_seize(Tracer *tracer)
{
    pid_t pid = tracer->options.pid;
    bool may_trace = !tracer->options.launched && debuggers_includes(tracer, pid);
    int failure = ESRCH;

    while (seize_new_threads(tracer, pid, may_trace, &failure))
        continue;
    return g_hash_table_size(tracer->tracees) ? 0 : failure;
}

// One that may use ptrace could be about to, and is left alone.
void tracer_seize_busy(Tracer *tracer, pid_t pid)
{
    if (!tracer->skipped_children || pid == tracer->options.pid || tracer_find(tracer, pid) ||
        debuggers_includes(tracer, pid))
        return;
    while (seize_new_threads(tracer, pid, false, &(int){ 0 }))
        tracer->next_poll_ns = 0;
}

bool tracer_is_swamped(Tracer *tracer)
{
    uint64_t now_ns = clock_now_ns();
    double earned = (double)(now_ns - tracer->births_ns) / (double)NS_PER_S * BIRTHS_PER_S;

    tracer->births = MIN(tracer->births + earned, MOST_SAVED_BIRTHS);
    tracer->births_ns = now_ns;
    return tracer->options.only_for_windows && tracer->births < 1;
}

// Most new tasks are threads of the program itself, which is quicker to ask than /proc.
static TaskNews news_of(const Tracer *tracer, pid_t tid)
{
    TaskStatus status = { .pid = tracer->options.pid };

    if (tgkill(status.pid, tid, 0)) {
        status.pid = tid;
        task_status(tid, &status);
    }
    return (TaskNews){ TASK_STARTED, status.pid, tid,
                       status.pid == tid ? status.parent_pid : status.pid };
}

// In a flood of new threads, one gets its timer only when it has run for long enough to be
// interrupted for a window.
static Tracee *adopt(Tracer *tracer, pid_t tid)
{
    TaskNews news = news_of(tracer, tid);
    const Tracee *parent = tracer_find(tracer, news.parent_pid);
    Tracee *tracee = tracer_add(tracer, news.pid, tid);
    uint64_t now_ns = clock_now_ns();

    tracer->observer.news(tracer->observer.context, news);
    tracee->may_trace = parent ? parent->may_trace : debuggers_includes(tracer, tid);
    tracee->trampoline_addr = parent ? parent->trampoline_addr : 0;
    tracee->watch = (Watch){ .busy_ns = now_ns, .next_ns = now_ns + YOUTH_NS };
    if (tracer_is_swamped(tracer) && news.pid != tid)
        tracee->ration.resume_ns = now_ns + YOUTH_NS;
    else
        tracer->births--;
    tracer->births = MAX(tracer->births, 0);
    tracer->busy_threads++;
    tickers_set_load(tracer->tickers, MIN(tracer->busy_threads, tracer->options.cpu_count));
    return tracee;
}

// A new thread's first stop is an event. Other strangers are untraced children of unskid.
static void handle(Tracer *tracer, pid_t tid, int status, const struct rusage *usage)
{
    Tracee *tracee = tracer_find(tracer, tid);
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
    unsigned threads = g_hash_table_size(tracer->tracees);
    WatchRound round = { .observer = &tracer->observer,
                         .interrupt_ns = tracer->options.interrupt_ns,
                         .detail_ns = tracer->options.detail_ns,
                         .now_ns = now_ns,
                         .busy_threads = tracer->busy_threads,
                         .idle_threads = threads - MIN(threads, tracer->busy_threads),
                         .frugal = tracer->options.frugal };
    unsigned idle_polls = 0;
    GHashTableIter each;
    gpointer value;

    tracer->next_poll_ns = now_ns + LONGEST_SLEEP_NS;
    tracer->busy_threads = 0;
    for (g_hash_table_iter_init(&each, tracer->tracees);
         g_hash_table_iter_next(&each, NULL, &value);) {
        Tracee *tracee = value;
        bool waits = tracee->watch.next_ns <= now_ns && !watch_is_busy(tracee, now_ns) &&
                     ++idle_polls > MOST_IDLE_POLLS_AT_ONCE;
        uint64_t next_ns = waits ? now_ns : watch_poll(&round, tracee);
        bool busy = watch_is_busy(tracee, now_ns);

        if (!waits && !busy && round.idle_threads > MANY_IDLE_THREADS)
            next_ns = MAX(next_ns, now_ns + IDLE_BATCH_NS);
        tracer->next_poll_ns = MIN(tracer->next_poll_ns, next_ns);
        tracer->busy_threads += busy;
    }
    tickers_set_load(tracer->tickers, MIN(tracer->busy_threads, tracer->options.cpu_count));
    if (!tracer->options.launched && !tracer_find(tracer, tracer->options.pid))
        look_for_end(tracer);
}

uint64_t tracer_work(Tracer *tracer, TracerOutcome *outcome)
{
    bool idle = handle_waiting(tracer), holding = debuggers_make_way(tracer);
    uint64_t now_ns = clock_now_ns();

    if (now_ns >= tracer->next_poll_ns)
        poll_all(tracer, now_ns);
    *outcome = tracer->outcome;
    tracer->outcome.stop_signal = 0;
    return idle ? MIN(tracer->next_poll_ns - now_ns, holding ? NS_PER_MS : UINT64_MAX) : 0;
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
    g_hash_table_unref(tracer->executables);
    tickers_free(tracer->tickers);
    g_free(tracer);
}
