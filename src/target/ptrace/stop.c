// Answers each kind of ptrace stop.
#include "base/clock.h"
#include "target/launch.h"
#include "target/ptrace/debuggers.h"
#include "target/ptrace/repair.h"
#include "target/ptrace/state.h"
#include "target/ptrace/watch.h"
#include "target/signals.h"

#include <linux/audit.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define CODE_SEGMENT_32 0x23

// Following a call costs two stops, some tens of microseconds that are sampled as the call's own.
// A thread that is to be interrupted needs it most.
#define FOLLOWED_CALLS_PER_S 40
#define FOLLOWED_CALLS_PER_S_FOR_INTERRUPTS 250
#define MOST_SAVED_CALLS 32
#define SHORTEST_REST_NS (16 * NS_PER_MS)
#define LONGEST_REST_NS (512 * NS_PER_MS)
#define ECHO_NS (200 * NS_PER_MS)

void tracer_warn(const Tracer *tracer, pid_t tid, const char *rest)
{
    TaskUsage usage = { .name = "A program" };

    task_usage(tid, &usage);

    g_autofree char *sentence = g_strconcat(usage.name, rest, NULL);
    tracer->observer.warn(tracer->observer.context, sentence);
}

static bool is_closing(const Tracer *tracer, const Tracee *tracee)
{
    return tracer->closing || tracee->leaving;
}

static void spend_ration(const Tracer *tracer, Tracee *tracee, uint64_t now_ns)
{
    Ration *ration = &tracee->ration;
    bool is_interrupted = tracer->options.detail_ns || tracee->ticker.stage != TICKER_RUNNING;
    double earned = (double)(now_ns - ration->counted_ns) / (double)NS_PER_S *
                    (is_interrupted ? FOLLOWED_CALLS_PER_S_FOR_INTERRUPTS : FOLLOWED_CALLS_PER_S);
    bool soon_spent = now_ns < ration->resume_ns + ration->rest_ns;

    ration->calls = MAX(ration->calls, MIN(ration->calls + earned, MOST_SAVED_CALLS)) - 1;
    ration->counted_ns = now_ns;
    if (ration->calls >= 0)
        return;
    ration->calls = 0;
    ration->rest_ns = soon_spent ? MIN(2 * ration->rest_ns, LONGEST_REST_NS) : SHORTEST_REST_NS;
    ration->resume_ns = now_ns + ration->rest_ns;
}

static MendScope within(const Tracer *tracer, MendScope scope)
{
    return tracer->impatient ? MEND_WAITS : scope;
}

// For a stop that the program would not have had.
static void hide_stop(const Tracer *tracer, Tracee *tracee)
{
    if (tracee->repair.stage != REPAIR_NONE)
        return;
    repair_begin(tracee, within(tracer, MEND_ALL));
    if (tracee->repair.stage != REPAIR_NONE && !tracee->call_start_ns)
        tracee->call_start_ns = watch_asleep_since_ns(tracee, clock_now_ns());
}

// An interrupt that met the start of a call is still pending, and would cut the call short. A
// seccomp filter would see the skipped call as number -1, so there a repair has to do.
static bool dodge_interrupt(Tracee *tracee)
{
    TaskStatus status;

    if (!task_status(tracee->tid, &status) || task_has_own_filter(&status) ||
        (status.seccomp_mode && !tracee->launched))
        return false;
    tracee_skip_call(tracee, -1, NULL);
    return true;
}

static int on_call_start(Tracer *tracer, Tracee *tracee, bool is_native)
{
    uint64_t now_ns = clock_now_ns();

    tracee->in_call = true;
    if (!is_native)
        return GO_ON;
    if (is_closing(tracer, tracee) && !repair_needs_tracer(tracee))
        tracee->repair.stage = REPAIR_NONE;
    if (tracee->repair.stage == REPAIR_REWOUND) {
        repair_enter(tracee, now_ns - tracee->call_start_ns);
        return GO_ON;
    }
    if ((tracee->interrupted && dodge_interrupt(tracee)) ||
        (!is_closing(tracer, tracee) && ticker_borrow_call(tracer->tickers, tracee)))
        return GO_ON;
    tracee->call_start_ns = now_ns;
    spend_ration(tracer, tracee, now_ns);
    return debuggers_on_call(tracer, tracee);
}

// The signal that cut a call short may go to another thread, so this cannot wait for it. If it
// comes here and matters, the repair is cancelled. No stop follows for an interrupt, or at closing.
static int on_call_end(const Tracer *tracer, Tracee *tracee)
{
    MendScope scope =
        within(tracer, tracee->interrupted || is_closing(tracer, tracee) ? MEND_ALL : MEND_CERTAIN);

    tracee->in_call = false;
    if (tracee->ticker.borrowed_for)
        ticker_take_result(tracee);
    if (tracee->skipping)
        tracee_end_skip(tracee);
    else if (tracee->repair.stage == REPAIR_RUNNING)
        repair_leave(tracee, scope);
    else if (tracee->call_start_ns)
        repair_begin(tracee, scope);
    return GO_ON;
}

static int on_call(Tracer *tracer, Tracee *tracee)
{
    struct __ptrace_syscall_info info = { 0 };

    ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof info, &info);
    if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
        return on_call_start(tracer, tracee, info.arch == AUDIT_ARCH_X86_64);
    return on_call_end(tracer, tracee);
}

// A signal sent to the whole process group reaches the program twice: unskid passes its own on.
static bool is_echo(Tracer *tracer, const Tracee *tracee, const siginfo_t *info)
{
    uint64_t *signalled_ns = &tracer->signalled_ns[info->si_signo];

    if (tracee->pid != tracer->options.pid || info->si_code != SI_USER)
        return false;
    if (info->si_pid == getpid())
        return clock_now_ns() - *signalled_ns < ECHO_NS;
    *signalled_ns = clock_now_ns();
    return false;
}

static int on_signal(Tracer *tracer, Tracee *tracee, int number)
{
    siginfo_t info = { .si_signo = number };
    TaskStatus status;

    ptrace(PTRACE_GETSIGINFO, tracee->tid, NULL, &info);

    uint64_t tick_ns = ticker_time_ns(tracee, &info);
    if (tick_ns || is_echo(tracer, tracee, &info)) {
        hide_stop(tracer, tracee);
        if (tick_ns && !is_closing(tracer, tracee))
            watch_report_stop(&tracer->observer, tracee, tick_ns);
        return GO_ON;
    }
    tracer->outcome.told_to_stop |= tracee->pid == tracer->options.pid &&
                                    info.si_pid != tracee->pid && signals_is_stop_request(number);
    if (tracee->repair.stage == REPAIR_NONE && !repair_may_be_needed(tracee))
        return number;
    if (task_status(tracee->tid, &status) && task_ignores(&status, number)) {
        tracer->pestered = true;
        hide_stop(tracer, tracee);
    } else {
        repair_cancel(tracee);
    }
    return number;
}

// This is also how a thread starts, and how it wakes from a group stop.
static int on_interrupt(Tracer *tracer, Tracee *tracee, int number)
{
    bool was_stopped = tracee->group_stopped;

    tracee->group_stopped = number != SIGTRAP;
    if (tracee->group_stopped) {
        repair_cancel(tracee);
        if (tracee->tid == tracer->options.pid && !was_stopped)
            tracer->outcome.stop_signal = number;
        return LISTEN;
    }
    hide_stop(tracer, tracee);
    if (tracee->interrupted && !is_closing(tracer, tracee))
        watch_report_stop(&tracer->observer, tracee, 0);
    return GO_ON;
}

// The thread that made the call has taken over the id of the process's first.
static int on_exec(Tracer *tracer, Tracee *tracee)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", tracee->pid);
    unsigned long former_tid = 0;

    ptrace(PTRACE_GETEVENTMSG, tracee->tid, NULL, &former_tid);

    Tracee *former = g_hash_table_lookup(tracer->tracees, GSIZE_TO_POINTER(former_tid));
    if (former && former != tracee)
        tracer_remove(tracer, former);
    ticker_process_ended(tracer->tickers, tracee->pid);
    *tracee = (Tracee){ .pid = tracee->pid,
                        .tid = tracee->tid,
                        .launched = tracee->launched,
                        .regs = tracee->regs,
                        .in_call = true,
                        .may_trace = debuggers_includes(tracer, tracee->tid),
                        .leaving = tracee->leaving,
                        .ration = tracee->ration,
                        .ticker.stage = tracee->launched ? TICKER_WANTED : TICKER_NONE };
    tracee->ration.resume_ns = 0;
    tracee_skip_children(tracee, false);
    watch_start(tracee);
    tracer->observer.news(tracer->observer.context,
                          (TaskNews){ TASK_EXECUTED, .pid = tracee->pid, .tid = tracee->tid });
    if (geteuid() && (access(path, F_OK) || launch_is_privileged(path)))
        tracer_warn(tracer, tracee->tid,
                    " is setuid or unreadable: it could not be profiled, and gained "
                    "no privileges. Run unskid with sudo.");
    return GO_ON;
}

// Threads cannot be passed over in this way: in a process that is traced only in part, an ignored
// signal could cut short a call that unskid does not see.
static int on_fork(Tracer *tracer, Tracee *tracee)
{
    if (tracer_is_swamped(tracer)) {
        tracee_skip_children(tracee, true);
        tracer->skipped_children = true;
    }
    return GO_ON;
}

static int on_32_bit_code(const Tracer *tracer, const Tracee *tracee)
{
    tracer_warn(tracer, tracee->tid,
                " is a 32-bit program, which only the perf sampler can sample, and "
                "with no trace windows. Build it for x86-64 to get them.");
    return LET_GO;
}

static int answer(Tracer *tracer, Tracee *tracee, int wait_status)
{
    int number = WSTOPSIG(wait_status);

    if (tracee->regs.cs == CODE_SEGMENT_32 && wait_status >> 16)
        return on_32_bit_code(tracer, tracee);
    switch (wait_status >> 16) {
    case 0:
        return number == SYSCALL_STOP ? on_call(tracer, tracee) : on_signal(tracer, tracee, number);
    case PTRACE_EVENT_STOP:
        return on_interrupt(tracer, tracee, number);
    case PTRACE_EVENT_EXEC:
        return on_exec(tracer, tracee);
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
        return on_fork(tracer, tracee);
    default:
        return GO_ON; // a new thread, which announces itself
    }
}

static void resume(Tracer *tracer, Tracee *tracee, int signal_number)
{
    uint64_t now_ns = clock_now_ns();

    if (tracee->skips_children && !tracer_is_swamped(tracer))
        tracee_skip_children(tracee, false);
    watch_note_stop(tracee, now_ns);
    tracee->followed = tracee->skipping || tracee->repair.stage != REPAIR_NONE ||
                       tracee->may_trace || ticker_is_being_set(tracee) ||
                       now_ns >= tracee->ration.resume_ns;
    if (!tracee->followed) {
        tracee->in_call = false;
        tracee->call_start_ns = 0;
    }
    tracer->next_poll_ns = MIN(tracer->next_poll_ns, tracee->watch.next_ns);
    ptrace(tracee->followed ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, NULL, (long)signal_number);
}

void tracer_go_on(Tracer *tracer, Tracee *tracee, int next)
{
    if (next == LET_GO || (next == LISTEN && tracee->leaving) ||
        (next >= 0 && is_closing(tracer, tracee) && !tracee->in_call &&
         !repair_needs_tracer(tracee))) {
        ptrace(PTRACE_DETACH, tracee->tid, NULL, (long)MAX(next, 0));
        tracer_remove(tracer, tracee);
    } else if (next == LISTEN) {
        ptrace(PTRACE_LISTEN, tracee->tid, NULL, NULL);
    } else if (next != HOLD) {
        resume(tracer, tracee, next);
    }
}

void tracer_handle_stop(Tracer *tracer, Tracee *tracee, int wait_status)
{
    if (ptrace(PTRACE_GETREGS, tracee->tid, NULL, &tracee->regs))
        return;

    int next = answer(tracer, tracee, wait_status);
    tracee->interrupted = false; // any stop uses an interrupt up
    tracer_go_on(tracer, tracee, next);
}
