#include "target/ptrace/ticker.h"

#include "base/clock.h"

#include <sys/syscall.h>

#define TICK_MARK 0x736b6964
// The calling thread's time as the kernel's tick charges it. Unlike CLOCK_THREAD_CPUTIME_ID, it
// gives a thread that lives for half a tick a whole one half of the time.
#define THREAD_PROFILE_CLOCK (-4)
// At 250 ticks a second each, and 20 us a tick, answering these takes a twelfth of a CPU.
#define THREADS_AT_FULL_RATE 16

struct Tickers {
    uint64_t shortest_ns, tick_ns;
    GHashTable *orphans; // pid to a GQueue of timer ids
};

typedef struct {
    struct sigevent event;
    int timer_id;
} Creation;

Tickers *tickers_new(uint64_t tick_ns)
{
    Tickers *tickers = g_new(Tickers, 1);

    *tickers = (Tickers){ tick_ns, tick_ns,
                          g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free) };
    return tickers;
}

void tickers_free(Tickers *tickers)
{
    g_hash_table_unref(tickers->orphans);
    g_free(tickers);
}

void tickers_set_load(Tickers *tickers, unsigned busy_threads)
{
    tickers->tick_ns =
        tickers->shortest_ns * (1 + (MAX(busy_threads, 1) - 1) / THREADS_AT_FULL_RATE);
}

bool ticker_is_being_set(const Tracee *tracee)
{
    return tracee->ticker.stage > TICKER_WANTED && tracee->ticker.stage < TICKER_RUNNING;
}

// A filter of the program's own may answer a call that it does not expect by killing it.
static TickerStage first_stage(Tracee *tracee)
{
    TaskStatus status;

    if (!task_status(tracee->tid, &status) || task_has_own_filter(&status))
        return TICKER_NONE;
    tracee->ticker.own_tid = status.own_tid;
    return (status.ignored | status.caught) & signal_bit(TICK_SIGNAL) ? TICKER_NEEDS_CREATING
                                                                      : TICKER_NEEDS_IGNORING;
}

static bool borrow(Tracee *tracee, long number, const uint64_t arguments[4])
{
    tracee->ticker.borrowed_for = number;
    tracee_skip_call(tracee, number, arguments);
    return true;
}

static bool ignore_signal(Tracee *tracee)
{
    const uint64_t kernel_action[4] = { (uintptr_t)SIG_IGN };
    uint64_t action_addr = tracee_push(tracee, kernel_action, sizeof kernel_action);

    return action_addr && borrow(tracee, SYS_rt_sigaction,
                                 (uint64_t[]){ TICK_SIGNAL, action_addr, 0, sizeof(SignalSet) });
}

static bool create_timer(Tracee *tracee)
{
    Creation creation = { .event = { .sigev_notify = SIGEV_THREAD_ID,
                                     .sigev_signo = TICK_SIGNAL,
                                     .sigev_value.sival_int = TICK_MARK,
                                     ._sigev_un._tid = tracee->ticker.own_tid } };
    uint64_t addr = tracee_push(tracee, &creation, sizeof creation);

    return addr && borrow(tracee, SYS_timer_create,
                          (uint64_t[]){ (uint64_t)THREAD_PROFILE_CLOCK, addr,
                                        addr + offsetof(Creation, timer_id), 0 });
}

// The first interval is random, so that threads shorter than one get their fair share.
static bool start_timer(Tracee *tracee, uint64_t tick_ns)
{
    uint64_t first_ns = 1 + (uint64_t)(g_random_double() * (double)tick_ns);
    struct itimerspec times = { clock_timespec(tick_ns), clock_timespec(first_ns) };
    uint64_t times_addr = tracee_push(tracee, &times, sizeof times);

    tracee->ticker.interval_ns = tick_ns;
    return times_addr &&
           borrow(tracee, SYS_timer_settime,
                  (uint64_t[]){ (uint64_t)tracee->ticker.timer_id, 0, times_addr, 0 });
}

static bool borrow_next(Tickers *tickers, Tracee *tracee)
{
    GQueue *orphans = g_hash_table_lookup(tickers->orphans, GINT_TO_POINTER(tracee->pid));

    if (orphans && orphans->length)
        return borrow(tracee, SYS_timer_delete,
                      (uint64_t[4]){ GPOINTER_TO_UINT(g_queue_pop_head(orphans)) });
    if (tracee->ticker.stage == TICKER_NEEDS_IGNORING)
        return ignore_signal(tracee);
    if (tracee->ticker.stage == TICKER_NEEDS_CREATING)
        return create_timer(tracee);
    return start_timer(tracee, tickers->tick_ns);
}

static bool is_far_off(uint64_t interval_ns, uint64_t wanted_ns)
{
    return MAX(interval_ns, wanted_ns) >= 2 * MIN(interval_ns, wanted_ns);
}

// The thread may have installed a filter since its timer was made.
bool ticker_borrow_call(Tickers *tickers, Tracee *tracee)
{
    if (tracee->ticker.stage == TICKER_RUNNING) {
        if (!is_far_off(tracee->ticker.interval_ns, tickers->tick_ns) ||
            first_stage(tracee) == TICKER_NONE)
            return false;
        tracee->ticker.stage = TICKER_NEEDS_STARTING;
    }
    if (tracee->ticker.stage == TICKER_WANTED)
        tracee->ticker.stage = first_stage(tracee);
    if (tracee->ticker.stage != TICKER_NONE && !borrow_next(tickers, tracee))
        tracee->ticker.stage = TICKER_NONE;
    return tracee->ticker.stage != TICKER_NONE;
}

void ticker_take_result(Tracee *tracee)
{
    Ticker *ticker = &tracee->ticker;
    bool done = tracee->regs.rax == 0;

    if (done && ticker->borrowed_for == SYS_timer_create)
        done = tracee_read(tracee, tracee->regs.rdx, &ticker->timer_id, sizeof ticker->timer_id);
    if (ticker->borrowed_for != SYS_timer_delete)
        ticker->stage = done ? ticker->stage + 1 : TICKER_NONE;
    ticker->borrowed_for = 0;
}

uint64_t ticker_time_ns(const Tracee *tracee, const siginfo_t *info)
{
    if (info->si_signo != TICK_SIGNAL || info->si_code != SI_TIMER ||
        info->si_value.sival_int != TICK_MARK)
        return 0;
    return (1 + (uint64_t)MAX(info->si_overrun, 0)) * MAX(tracee->ticker.interval_ns, 1);
}

void ticker_thread_ended(Tickers *tickers, const Tracee *tracee)
{
    GQueue *orphans = g_hash_table_lookup(tickers->orphans, GINT_TO_POINTER(tracee->pid));

    if (tracee->ticker.stage < TICKER_NEEDS_STARTING)
        return;
    if (!orphans)
        g_hash_table_insert(tickers->orphans, GINT_TO_POINTER(tracee->pid),
                            orphans = g_queue_new());
    g_queue_push_tail(orphans, GINT_TO_POINTER(tracee->ticker.timer_id));
}

void ticker_process_ended(Tickers *tickers, pid_t pid)
{
    g_hash_table_remove(tickers->orphans, GINT_TO_POINTER(pid));
}
