#include "count/timers.h"

#include "base/clock.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>

// After a handler, a thread is spared ticks for a multiple of the time that the delivery took,
// which leaves it at least three quarters of its time. The bound is for handlers that are slow by
// themselves, and means that a timer of 500 Hz or less loses no ticks.
#define QUIET_TIME_FACTOR 3
#define LONGEST_QUIET_NS NS_PER_MS

// POSIX timers have ids from 0, so interval timers are given negative ones.
static gpointer interval_timer_key(int which)
{
    return GINT_TO_POINTER(-1 - which);
}

static gpointer key_of_call(const struct user_regs_struct *call)
{
    if (call->rax == SYS_alarm)
        return interval_timer_key(ITIMER_REAL);
    return call->rax == SYS_setitimer ? interval_timer_key((int)call->rdi)
                                      : GINT_TO_POINTER((int)call->rdi);
}

// A child that shares its parent's memory, as after vfork(), has timers of its own.
static bool owns_timers(const Guest *guest)
{
    return guest->pid == guest->space->pid;
}

bool timers_before_call(Guest *guest, const struct user_regs_struct *call)
{
    struct itimerspec setting; // an itimerval has the same layout
    uint64_t setting_addr = call->rax == SYS_setitimer       ? call->rsi
                            : call->rax == SYS_timer_settime ? call->rdx
                                                             : 0;

    if (!owns_timers(guest))
        return false;
    guest->ticks.sets_period =
        code_pages_peek(guest->space->pages, setting_addr, &setting, sizeof setting) &&
        (setting.it_interval.tv_sec || setting.it_interval.tv_nsec) &&
        (setting.it_value.tv_sec || setting.it_value.tv_nsec);
    return true;
}

// A timer is periodic until the call that ends it has run. Ticks can keep a thread from that call.
void timers_after_call(Guest *guest, const struct user_regs_struct *call)
{
    if ((int64_t)guest->regs.rax < 0)
        return;
    if (guest->ticks.sets_period)
        g_hash_table_add(guest->space->periodic_timers, key_of_call(call));
    else
        g_hash_table_remove(guest->space->periodic_timers, key_of_call(call));
}

static bool is_periodic_tick(const Guest *guest, const siginfo_t *info)
{
    static const int signals[] = {
        [ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF
    };
    GHashTable *timers = guest->space->periodic_timers;

    if (info->si_code == SI_TIMER)
        return g_hash_table_contains(timers, GINT_TO_POINTER(info->si_timerid));
    for (int which = 0; info->si_code == SI_KERNEL && which < (int)G_N_ELEMENTS(signals); which++)
        if (info->si_signo == signals[which])
            return g_hash_table_contains(timers, interval_timer_key(which));
    return false;
}

// A POSIX timer tells its handler how many ticks were lost.
static void report_overruns(Guest *guest, siginfo_t *info)
{
    if (info->si_code != SI_TIMER || info->si_timerid != guest->ticks.timer_id ||
        !guest->ticks.overruns)
        return;
    info->si_overrun += guest->ticks.overruns;
    guest->ticks.overruns = 0;
    ptrace(PTRACE_SETSIGINFO, guest->tid, 0, info);
}

static bool count_overrun(Guest *guest, const siginfo_t *info)
{
    if (info->si_code != SI_TIMER)
        return true;
    if (guest->ticks.overruns && info->si_timerid != guest->ticks.timer_id)
        return false;
    guest->ticks.timer_id = info->si_timerid;
    guest->ticks.overruns += 1 + info->si_overrun;
    return true;
}

// A thread in a system call may be waiting for the tick, or have had its call cut short by it.
bool timers_drop_tick(Guest *guest, siginfo_t *info)
{
    bool in_call = (int64_t)guest->regs.orig_rax >= 0 &&
                   guest->regs.rip != count_space_code(guest->space)->trap.unblocked;
    uint64_t now_ns = clock_now_ns();

    if (!owns_timers(guest) || !is_periodic_tick(guest, info))
        return false;
    if (now_ns < guest->ticks.quiet_until_ns && !in_call && count_overrun(guest, info))
        return true;
    guest->ticks.delivered_ns = now_ns;
    report_overruns(guest, info);
    return false;
}

void timers_note_handler_return(Guest *guest)
{
    uint64_t now_ns = clock_now_ns();

    if (guest->ticks.delivered_ns)
        guest->ticks.quiet_until_ns =
            now_ns +
            MIN(QUIET_TIME_FACTOR * (now_ns - guest->ticks.delivered_ns), LONGEST_QUIET_NS);
    guest->ticks.delivered_ns = 0;
}
