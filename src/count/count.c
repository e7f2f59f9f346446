#include "count/count.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "count/harvest.h"
#include "count/paths.h"
#include "count/phase.h"
#include "count/sharing.h"
#include "count/signal.h"
#include "count/syscall.h"
#include "target/host/host.h"
#include "target/signals.h"

#include <errno.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define DRAIN_INTERVAL_NS (5 * NS_PER_MS)

enum { USER_CODE_SEGMENT_64 = 0x33, SYSCALL_STOP = SIGTRAP | 0x80 };

typedef struct {
    Counter counter;
    Launch *launch;
} CountSession;

static CountSpace *new_space(const Guest *guest, const CountSpace *parent, GError **error)
{
    const Counter *counter = guest->counter;

    return count_space_new(
        (CountSpace){ counter->profile, counter->capture, counter->pool, .pid = guest->pid },
        parent, guest->generation, error);
}

// Gives a thread its slots, and sends it into translated code. `error` says why `space` is NULL.
static void set_up(Guest *guest, CountSpace *space, GError *error)
{
    if (space && space != guest->space) {
        guest_leave_space(guest);
        guest_join_space(guest, space);
        syscall_watch_all(count_space_code(space));
    }
    if (space)
        guest->area = count_memory_take_area(space->memory, guest->tid,
                                             count_space_code(space)->trap.syscall, &error);
    if (error)
        counter_release(guest->counter, error);
    if (guest->area)
        guest_enter(guest, false);
}

// It starts in its parent's fragment, just after the system call, where no slots are in use.
static void start_child(Guest *guest)
{
    Counter *counter = guest->counter;
    CountSpace *space = guest->space;
    GError *error = NULL;

    guest->awaits = AWAIT_ANY;
    if (!space || !guest_read_registers(guest))
        return;
    harvest_thread(space, ((SlotArea *)space->memory->areas->pdata[0])->slots, &guest->regs);
    guest->regs.gs_base = 0;
    guest_write_registers(guest);
    if (counter->releasing)
        return;
    if (guest->forked)
        space = new_space(guest, space, &error);
    set_up(guest, space, error);
}

static uint64_t clone_flags(Guest *parent, int event)
{
    uint64_t flags = event == PTRACE_EVENT_VFORK ? CLONE_VM : 0;

    if (parent->regs.orig_rax == SYS_clone3)
        code_pages_peek(parent->space->pages, parent->regs.rdi, &flags, sizeof flags);
    return parent->regs.orig_rax == SYS_clone ? parent->regs.rdi : flags;
}

static void on_birth(Guest *parent, int event)
{
    Counter *counter = parent->counter;
    unsigned long tid;

    if (!parent->space || ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid) ||
        !guest_read_registers(parent))
        return;
    uint64_t flags = clone_flags(parent, event);
    Guest *child = counter_find_guest(counter, (pid_t)tid);
    if (!child)
        child = counter_add_guest(counter, (pid_t)tid, AWAIT_BIRTH);
    guest_join_space(child, parent->space);
    child->pid = flags & CLONE_THREAD ? parent->pid : child->tid;
    child->generation = parent->generation;
    child->forked = !(flags & CLONE_VM);
    counter->profile->counting.threads++;
    if (child->pid == child->tid) {
        counter->profile->counting.processes++;
        capture_fork(counter->capture, parent->space->pid, child->pid);
    }
    if (child->awaits == AWAIT_PARENT) {
        start_child(child);
        guest_resume(child, 0);
    }
}

// A thread that execs takes over the id of its process, and its own is never heard of again.
static void on_exec(Guest *guest)
{
    unsigned long former_tid = 0;

    ptrace(PTRACE_GETEVENTMSG, guest->tid, 0, &former_tid);
    Guest *former = counter_find_guest(guest->counter, (pid_t)former_tid);
    if (former && former != guest)
        guest_remove(former);
    counter_drain_faults(guest->counter);
    if (guest->space && guest->space->pid == guest->pid) // a child may still hold it
        harvest_all(guest->space);
    guest_leave_space(guest);
    capture_exec(guest->counter->capture, guest->pid);
    guest->awaits = AWAIT_EXEC_RETURN;
}

static void after_exec(Guest *guest)
{
    Counter *counter = guest->counter;
    GError *error = NULL;

    guest->awaits = AWAIT_ANY;
    if (guest->regs.cs != USER_CODE_SEGMENT_64)
        counter_refuse(counter, "runs 32-bit code");
    if (counter->releasing)
        return;
    CountSpace *space = new_space(guest, NULL, &error);
    if (space)
        phase_begin(space);
    set_up(guest, space, error);
}

static void on_syscall_stop(Guest *guest)
{
    if (guest->awaits == AWAIT_SYSCALL_ENTRY)
        guest->awaits = AWAIT_SYSCALL_EXIT;
    else if (!guest_read_registers(guest))
        return;
    else if (guest->awaits == AWAIT_SYSCALL_EXIT)
        syscall_after(guest);
    else if (guest->awaits == AWAIT_EXEC_RETURN)
        after_exec(guest);
    else if (guest->awaits == AWAIT_REPAIR)
        signal_continue_repair(guest);
}

static void on_exiting(Guest *guest)
{
    if (guest_read_registers(guest))
        guest_recover(guest);
    guest_leave_space(guest);
    guest->awaits = AWAIT_ANY;
}

// Returns whether the thread is to stay stopped.
static bool on_event_stop(CountSession *session, Guest *guest, int signal)
{
    if (guest->awaits == AWAIT_BIRTH)
        start_child(guest);
    else if (signal != SIGTRAP)
        signal_cancel_repair(guest);
    else if (guest->counter->releasing && guest_read_registers(guest))
        signal_begin_repair(guest);
    if (signal == SIGTRAP || guest->counter->releasing)
        return false;
    if (ptrace(PTRACE_LISTEN, guest->tid, 0, 0)) { // setting it up took it out of the stop
        kill(guest->pid, SIGSTOP);
        return false;
    }
    if (guest->tid == launch_pid(session->launch))
        launch_follow_stop(session->launch, signal);
    return true;
}

static void on_stop(CountSession *session, Guest *guest, int status)
{
    int event = status >> 16, signal = 0;

    if (event == PTRACE_EVENT_STOP) {
        if (on_event_stop(session, guest, WSTOPSIG(status)))
            return;
    } else if (event == PTRACE_EVENT_EXEC) {
        on_exec(guest);
    } else if (event == PTRACE_EVENT_EXIT) {
        on_exiting(guest);
    } else if (event) {
        on_birth(guest, event);
    } else if (WSTOPSIG(status) == SYSCALL_STOP) {
        on_syscall_stop(guest);
    } else {
        signal = signal_stop_handle(guest, WSTOPSIG(status));
        if (guest->pid == launch_pid(session->launch) && signals_is_stop_request(signal))
            launch_note_stop_request(session->launch);
    }
    guest_resume(guest, signal);
}

static void on_end(CountSession *session, pid_t tid, int status, const struct rusage *usage)
{
    Counter *counter = &session->counter;
    Guest *guest = counter_find_guest(counter, tid);

    if (guest) {
        bool is_process = guest->pid == tid;

        guest_remove(guest);
        if (is_process)
            capture_exit(counter->capture, tid);
    }
    if (tid != launch_pid(session->launch))
        return;
    counter->profile->counting.wait_status = status;
    counter->profile->counting.kernel_faults = (uint64_t)(usage->ru_minflt + usage->ru_majflt);
    counter->profile->counting.cpu_ns = clock_ns_of(usage->ru_utime) + clock_ns_of(usage->ru_stime);
    if (!counter->releasing && g_hash_table_size(counter->guests))
        profile_warn(counter->profile,
                     "The program left other processes running. Their counts end when it ended.");
    counter_end(counter);
}

static void on_change(CountSession *session, pid_t tid, int status, const struct rusage *usage)
{
    Guest *guest = counter_find_guest(&session->counter, tid);
    int event = status >> 16;

    if (!WIFSTOPPED(status))
        on_end(session, tid, status, usage);
    else if (guest)
        on_stop(session, guest, status);
    else if (event == PTRACE_EVENT_STOP)
        counter_add_guest(&session->counter, tid, AWAIT_PARENT);
    else if (event) // it was killed at birth, or took the id of a thread that was released
        on_stop(session, counter_add_guest(&session->counter, tid, AWAIT_ANY), status);
    else if (tid == launch_pid(session->launch))
        launch_follow_stop(session->launch, WSTOPSIG(status));
}

// A child whose parent was killed in the middle of the fork stays held, and dies with unskid.
static gboolean needs_release(G_GNUC_UNUSED gpointer tid, gpointer guest,
                              G_GNUC_UNUSED gpointer data)
{
    return ((Guest *)guest)->space || ((Guest *)guest)->awaits == AWAIT_EXEC_RETURN;
}

// Returns how long it slept.
static uint64_t await_change(CountSession *session)
{
    uint64_t start_ns = clock_now_ns();

    launch_sleep(session->launch, DRAIN_INTERVAL_NS);
    return clock_now_ns() - start_ns;
}

static void follow(CountSession *session)
{
    PathReviews reviews = { 0 };
    uint64_t next_drain_ns = 0;

    while (!session->counter.ended ||
           g_hash_table_find(session->counter.guests, needs_release, NULL)) {
        struct rusage usage;
        int status;
        pid_t tid = wait4(-1, &status, WNOHANG | WUNTRACED | __WALL, &usage);

        if (tid > 0)
            on_change(session, tid, status, &usage);
        else if (tid == 0)
            reviews.idle_ns += await_change(session);
        else
            break;
        if (clock_now_ns() >= next_drain_ns) {
            counter_drain_faults(&session->counter);
            paths_review(&reviews, &session->counter);
            next_drain_ns = clock_now_ns() + DRAIN_INTERVAL_NS / 2;
        }
    }
}

// Translated code cannot run without unskid, so the program dies with it.
static bool seize(pid_t pid, GError **error)
{
    const long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
                         PTRACE_O_TRACEEXIT | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                         PTRACE_O_TRACEVFORK;

    if (ptrace(PTRACE_SEIZE, pid, 0, options) == 0)
        return true;
    int failure = errno;
    HostFacts host = host_facts();
    HostAdvice advice = host_advice(&host, HOST_PTRACE, failure);
    return error_set(error, ERROR_REFUSED, "counting needs ptrace, but %s%s%s", advice.reason,
                     advice.remedy ? "; try: " : "", advice.remedy ? advice.remedy : "");
}

static void conclude(Counter *counter, uint64_t start_ns)
{
    Counting *counting = &counter->profile->counting;
    g_autoptr(GList) unseen = g_hash_table_get_values(counter->guests);

    // A thread that was killed at birth can be reaped before its parent reports it.
    for (const GList *guest = unseen; guest; guest = guest->next)
        guest_remove(guest->data);
    counting->complete = !counter->refusal;
    counting->faults_placed = counter->faults && !counter->lost_faults;
    counting->wall_ns = clock_now_ns() - start_ns;
    if (counter->lost_faults)
        profile_warn(
            counter->profile,
            "Page faults came too fast to follow (%s were lost), so only their total is given.",
            units_count(counter->lost_faults).text);
    if (counter->refusal)
        profile_warn(counter->profile, "The counts are incomplete: %s.", counter->refusal->message);
    g_prefix_error(&counter->refusal, "counting stopped early: ");
}

// Each process takes up to three descriptors of unskid's. The program has its own limit already.
static struct rlimit raise_file_limit(void)
{
    struct rlimit limit = { 0 };

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
    return limit;
}

Personality count_fix_addresses(void)
{
    enum { QUERY = -1 };
    Personality before = personality((unsigned)QUERY);

    personality((unsigned)before | ADDR_NO_RANDOMIZE);
    return before;
}

void count_restore_personality(Personality before)
{
    personality((unsigned)before);
}

bool count_program(Launch *launch, Profile *profile, Capture *capture, GError **error)
{
    CountSession session = { .counter = { .profile = profile, .capture = capture },
                             .launch = launch };
    Counter *counter = &session.counter;
    uint64_t start_ns = clock_now_ns();

    if (!seize(launch_pid(launch), error))
        return false;
    struct rlimit file_limit = raise_file_limit();
    counter->guests = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    counter->pool = sharing_pool_new();
    counter->faults = fault_feed_new(launch_pid(launch));
    counter_add_guest(counter, launch_pid(launch), AWAIT_ANY);
    profile->counting = (Counting){ .threads = 1, .processes = 1 };
    profile->counting.done = launch_release(launch, error);
    follow(&session);
    conclude(counter, start_ns);
    g_clear_pointer(&counter->faults, fault_feed_free);
    g_hash_table_unref(counter->guests);
    g_hash_table_unref(counter->pool);
    setrlimit(RLIMIT_NOFILE, &file_limit);
    if (counter->refusal)
        g_propagate_error(error, counter->refusal);
    return profile->counting.done && profile->counting.complete;
}
