#include "target/ptrace/watch.h"

#include "arch/insn.h"
#include "arch/x86/decode/registers.h"
#include "base/clock.h"
#include "target/ptrace/ticker.h"

#define POLL_NS (4 * NS_PER_MS)
// Each look takes a busy CPU from the program, and windows are due far less often than samples.
#define WINDOW_POLL_NS (16 * NS_PER_MS)
#define SLOWEST_POLL_NS (50 * NS_PER_MS)
#define RECENTLY_NS (12 * NS_PER_MS)
// One thread looks at all the others, and a look takes some 20 us.
#define BUSY_THREADS_AT_FULL_RATE 16
#define IDLE_THREADS_AT_FULL_RATE 25
#define BUSY_FOR_NS (100 * NS_PER_MS)
// A stop takes some 10 us on hardware, but hundreds where waking an idle virtual CPU is slow.
#define LATENCIES_BETWEEN_INTERRUPTS 100

void watch_start(Tracee *tracee)
{
    TaskUsage usage = { 0 };

    task_usage(tracee->tid, &usage);
    tracee->watch = (Watch){ .busy_ns = usage.state == 'R' ? clock_now_ns() : 0,
                             .faults = usage.faults,
                             .seen_cpu_ns = usage.user_ns + usage.kernel_ns,
                             .user_ns = usage.user_ns,
                             .kernel_ns = usage.kernel_ns };
}

static bool has_timer(const Tracee *tracee)
{
    return tracee->ticker.stage == TICKER_RUNNING && !tracee->ticker.muffled;
}

// A fault sets the resume flag, but so does an interrupt in the middle of a `rep`.
static SampleKind kind_of_stop(Tracee *tracee)
{
    uint64_t faults_before = tracee->watch.faults;
    TaskUsage usage;

    if (tracee->repair.stage != REPAIR_NONE || tracee_is_returning(tracee))
        return SAMPLE_SYSCALL;
    if (!(tracee->regs.eflags & RESUME_FLAG) || !task_usage(tracee->tid, &usage))
        return SAMPLE_SKIDDED;
    tracee->watch.faults = usage.faults;
    return usage.faults == faults_before ? SAMPLE_SKIDDED : SAMPLE_FAULT;
}

// An interrupt from another CPU is slow, and finds a thread at the end of a system call far too
// often. So the kernel's own totals say how much time there was in each mode.
static uint64_t take_time_ns(Tracee *tracee, SampleKind kind)
{
    uint64_t *taken_ns = kind == SAMPLE_SKIDDED ? &tracee->watch.user_ns : &tracee->watch.kernel_ns;
    uint64_t before_ns = *taken_ns;
    TaskUsage usage;

    if (task_usage(tracee->tid, &usage))
        *taken_ns = MAX(before_ns, kind == SAMPLE_SKIDDED ? usage.user_ns : usage.kernel_ns);
    return *taken_ns - before_ns;
}

static void report(const TracerObserver *observer, Tracee *tracee, ThreadStop thread_stop)
{
    thread_stop.pid = tracee->pid;
    thread_stop.tid = tracee->tid;
    thread_stop.regs = tracee->repair.stage == REPAIR_NONE ? &tracee->regs : &tracee->repair.cut;
    if (!has_timer(tracee))
        thread_stop.cpu_ns = take_time_ns(tracee, thread_stop.kind);
    observer->thread_stop(observer->context, &thread_stop);
}

// It rises slowly, since a thread that waits for a CPU loses nothing by the stop.
static void note_latency(Watch *watch)
{
    uint64_t latency_ns = clock_now_ns() - watch->interrupted_ns;

    watch->latency_ns = MIN(latency_ns, watch->latency_ns + watch->latency_ns / 4 + 1000);
}

void watch_report_stop(const TracerObserver *observer, Tracee *tracee, uint64_t tick_ns)
{
    ThreadStop thread_stop = { .kind = kind_of_stop(tracee), .cpu_ns = tick_ns };

    if (!tick_ns)
        note_latency(&tracee->watch);
    // Interrupts have accounted for the time that a muffled timer ran up.
    if (tick_ns && !has_timer(tracee)) {
        tracee->ticker.muffled = false;
        return;
    }
    if (tick_ns) {
        tracee->watch.ticked_ns = clock_now_ns();
        tracee->watch.blocked_since_ns = 0;
        tracee->watch.next_ns = MIN(tracee->watch.next_ns, tracee->watch.ticked_ns + POLL_NS);
        observer->used_cpu(observer->context, tracee->tid, tick_ns);
    }
    thread_stop.can_run_on = !tracee_will_restart(tracee) && tracee->repair.stage == REPAIR_NONE;
    if (tick_ns || !has_timer(tracee) || thread_stop.kind == SAMPLE_SKIDDED)
        report(observer, tracee, thread_stop);
}

static void interrupt(Tracee *tracee)
{
    if (tracee->interrupted || tracee->skipping || tracee->repair.stage != REPAIR_NONE)
        return;
    tracee->watch.interrupted_ns = clock_now_ns();
    tracee->interrupted = ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL) == 0;
}

static void note_muffling(Tracee *tracee, const TaskStatus *status, uint64_t now_ns)
{
    Watch *watch = &tracee->watch;

    if (!(status->blocked & signal_bit(TICK_SIGNAL)) || status->state != 'R') {
        watch->blocked_since_ns = 0;
    } else if (!watch->blocked_since_ns) {
        watch->blocked_since_ns = now_ns;
    } else if (has_timer(tracee) && now_ns - watch->blocked_since_ns > RECENTLY_NS) {
        watch_start(tracee);
        tracee->ticker.muffled = true;
    }
}

static bool poll_status(Tracee *tracee, uint64_t now_ns)
{
    Watch *watch = &tracee->watch;
    TaskStatus status;

    if (!task_status(tracee->tid, &status))
        return false;
    note_muffling(tracee, &status, now_ns);
    if (status.state != 'S')
        watch->asleep_since_ns = 0;
    else if (!watch->asleep_since_ns || watch->sleeps != status.sleeps)
        watch->asleep_since_ns = now_ns;
    watch->sleeps = status.sleeps;
    return status.state == 'R';
}

// Stopping for the tracer is one more sleep.
uint64_t watch_asleep_since_ns(const Tracee *tracee, uint64_t now_ns)
{
    TaskStatus status;

    return tracee->watch.asleep_since_ns && task_status(tracee->tid, &status) &&
                   status.sleeps == tracee->watch.sleeps + 1
               ? tracee->watch.asleep_since_ns
               : now_ns;
}

// These two return the time until the next look, or 0 if the thread is idle.
static uint64_t poll_with_timer(const WatchRound *round, Tracee *tracee)
{
    bool ticking = round->now_ns - tracee->watch.ticked_ns < RECENTLY_NS;

    if (ticking && tracee->followed && round->detail_ns) {
        if (!tracee->in_call)
            interrupt(tracee);
        return MAX(round->detail_ns,
                   round->frugal * LATENCIES_BETWEEN_INTERRUPTS * tracee->watch.latency_ns);
    }
    if (tracee->followed && (ticking || tracee->in_call))
        return 0;
    return poll_status(tracee, round->now_ns) ? POLL_NS : 0;
}

static uint64_t poll_without_timer(const WatchRound *round, Tracee *tracee)
{
    const TracerObserver *observer = round->observer;
    TaskUsage usage;

    if (!task_usage(tracee->tid, &usage))
        return 0;

    uint64_t cpu_ns = usage.user_ns + usage.kernel_ns;
    if (cpu_ns > tracee->watch.seen_cpu_ns) {
        observer->used_cpu(observer->context, tracee->tid, cpu_ns - tracee->watch.seen_cpu_ns);
        tracee->watch.seen_cpu_ns = cpu_ns;
        tracee->watch.busy_ns = round->now_ns;
    }
    if (usage.state != 'R') {
        if (!tracee->followed)
            poll_status(tracee, round->now_ns);
        return 0;
    }
    if (tracee->in_call && round->interrupt_ns && !tracee->skipping)
        report(observer, tracee, (ThreadStop){ .kind = SAMPLE_SYSCALL });
    else if (!tracee->in_call && (round->interrupt_ns || observer->wants_stop(observer->context)))
        interrupt(tracee);
    if (!round->interrupt_ns)
        return WINDOW_POLL_NS;
    // An interrupt may land in a call of a thread that is not followed, so those get fewer.
    return tracee->followed ? round->interrupt_ns : MAX(round->interrupt_ns, POLL_NS);
}

bool watch_is_busy(const Tracee *tracee, uint64_t now_ns)
{
    return MAX(tracee->watch.busy_ns, tracee->watch.ticked_ns) + BUSY_FOR_NS > now_ns;
}

void watch_note_stop(Tracee *tracee, uint64_t now_ns)
{
    if (!watch_is_busy(tracee, now_ns))
        tracee->watch.next_ns = MIN(tracee->watch.next_ns, now_ns + POLL_NS);
}

uint64_t watch_poll(const WatchRound *round, Tracee *tracee)
{
    Watch *watch = &tracee->watch;

    if (watch->next_ns > round->now_ns)
        return watch->next_ns;

    uint64_t wait_ns = tracee->group_stopped || ticker_is_being_set(tracee) ? POLL_NS
                       : has_timer(tracee) ? poll_with_timer(round, tracee)
                                           : poll_without_timer(round, tracee);
    if (wait_ns)
        watch->busy_ns = round->now_ns;
    else
        wait_ns = CLAMP((round->now_ns - MIN(round->now_ns, watch->busy_ns)) / 8, POLL_NS,
                        SLOWEST_POLL_NS);
    wait_ns *= 1 + (watch_is_busy(tracee, round->now_ns)
                        ? round->busy_threads / BUSY_THREADS_AT_FULL_RATE
                        : round->idle_threads / IDLE_THREADS_AT_FULL_RATE);
    // The jitter keeps it out of step with a periodic program.
    watch->next_ns = round->now_ns + (uint64_t)((double)wait_ns * g_random_double_range(0.5, 1.5));
    return watch->next_ns;
}
