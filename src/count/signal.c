#include "count/signal.h"

#include "base/clock.h"
#include "count/harvest.h"
#include "count/sharing.h"
#include "count/syscall.h"
#include "count/timers.h"
#include "target/ptrace/repair.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>

enum { USER_CODE_SEGMENT_64 = 0x33 };

#define JOB_CONTROL                                                                          \
    (signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU) | \
     signal_bit(SIGCONT))
#define CRASHING                                                                          \
    (signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE) | \
     signal_bit(SIGTRAP) | signal_bit(SIGABRT) | signal_bit(SIGSYS))

typedef enum { FATE_CAUGHT, FATE_IGNORED, FATE_JOB_CONTROL, FATE_KILLS } Fate;

static Fate fate_of(const Guest *guest, int signal)
{
    TaskStatus status = { 0 };

    task_status(guest->tid, &status);
    if (status.caught & signal_bit(signal))
        return FATE_CAUGHT;
    if (signal != SIGCONT && task_ignores(&status, signal))
        return FATE_IGNORED;
    return JOB_CONTROL & signal_bit(signal) ? FATE_JOB_CONTROL : FATE_KILLS;
}

static MendScope scope_of(const Guest *guest, MendScope wanted)
{
    return guest->counter->ended ? MEND_WAITS : wanted;
}

void signal_begin_repair(Guest *guest)
{
    if (guest->awaits != AWAIT_ANY)
        return;
    guest->repaired.regs = guest->regs;
    guest->cut_ns = clock_now_ns();
    repair_begin(&guest->repaired, scope_of(guest, MEND_ALL));
    if (guest->repaired.repair.stage != REPAIR_NONE)
        guest->awaits = AWAIT_REPAIR;
}

void signal_continue_repair(Guest *guest)
{
    guest->repaired.regs = guest->regs;
    if (guest->repaired.repair.stage == REPAIR_REWOUND)
        repair_enter(&guest->repaired, clock_now_ns() - guest->cut_ns);
    else
        repair_leave(&guest->repaired, scope_of(guest, MEND_CERTAIN));
    if (guest->repaired.repair.stage == REPAIR_NONE)
        guest->awaits = AWAIT_ANY;
}

void signal_cancel_repair(Guest *guest)
{
    if (guest->awaits != AWAIT_REPAIR)
        return;
    repair_cancel(&guest->repaired);
    guest_read_registers(guest);
    guest->awaits = AWAIT_ANY;
}

static void note_crash(const Guest *guest, int signal)
{
    Profile *profile = guest->counter->profile;
    SiteId id = capture_site(guest->space->capture, guest->space->pid, guest->regs.rip);
    const Site *site = profile_site(profile, id);
    const char *function = profile_function_name(profile, id);
    const Frame *frame = profile_source_frame(profile, id);
    g_autoptr(GString) place = g_string_new(NULL);

    g_string_printf(place, "0x%" PRIx64 " in %s", site->elf_addr,
                    profile_object(profile, site->object)->path);
    if (function)
        g_string_append_printf(place, ", in %s()", function);
    if (frame)
        g_string_append_printf(place, " at %s:%u", profile_file(profile, frame->file)->path,
                               frame->line);
    profile_warn(profile, "A process crashed (%s) at %s. Its counts end there.",
                 g_strsignal(signal), place->str);
}

// A single step with a signal stops at the handler's first instruction.
static void prepare_delivery(Guest *guest, siginfo_t *info)
{
    uint64_t code_addr = guest->regs.rip;

    guest_recover(guest);
    guest_write_registers(guest);
    if (info->si_code > 0 && CRASHING & signal_bit(info->si_signo) &&
        (uint64_t)info->si_addr == code_addr) {
        info->si_addr = GSIZE_TO_POINTER(guest->regs.rip);
        ptrace(PTRACE_SETSIGINFO, guest->tid, 0, info);
    }
    guest->awaits = AWAIT_HANDLER;
}

static void pass_on(Guest *guest, siginfo_t *info)
{
    Fate fate = fate_of(guest, info->si_signo);

    if (fate == FATE_IGNORED)
        signal_begin_repair(guest);
    else
        signal_cancel_repair(guest);
    if (fate == FATE_CAUGHT || fate == FATE_KILLS)
        prepare_delivery(guest, info);
    if (fate == FATE_KILLS && CRASHING & signal_bit(info->si_signo))
        note_crash(guest, info->si_signo);
}

static void answer_call(Guest *guest)
{
    const CountMark *found =
        count_code_find_mark(count_space_code(guest->space), guest->area->slots->origin);
    CountMark mark = found ? *found : (CountMark){ 0 };

    guest_leave_trap(guest);
    if (mark.reason == CALL_SYSCALL) {
        syscall_before(guest, mark.detail);
        return;
    }
    guest_recover(guest);
    if (mark.reason == CALL_STALE) {
        if (guest->space->cache->users > 1)
            sharing_make_private(guest->space, guest->tid);
        count_space_retire(guest->space, mark.detail);
    }
    if (mark.kind == MARK_LEFT)
        count_cache_link(guest->space->cache, mark.index);
    guest_enter(guest, mark.kind == MARK_ARRIVING);
}

static void end_step(Guest *guest)
{
    if (guest->awaits == AWAIT_STEP)
        harvest_native(guest->space, guest->step_addr, guest->regs.rip);
    guest_recover(guest);
    if (guest->regs.cs == USER_CODE_SEGMENT_64 && guest->regs.gs_base == guest->area->runtime_addr)
        guest_enter(guest, false);
    else
        counter_refuse(guest->counter, "changes its code segment or its gs segment");
}

int signal_stop_handle(Guest *guest, int signal)
{
    siginfo_t info;

    if (!guest->area || !guest_read_registers(guest))
        return signal;
    if (signal == SIGTRAP && guest->regs.rip == count_space_code(guest->space)->trap.end) {
        answer_call(guest);
        return 0;
    }
    if (ptrace(PTRACE_GETSIGINFO, guest->tid, 0, &info))
        return signal;

    bool is_step = signal == SIGTRAP && info.si_code > 0 && info.si_code != SI_KERNEL;
    if (is_step && (guest->awaits == AWAIT_HANDLER || guest->awaits == AWAIT_STEP)) {
        end_step(guest);
        return 0;
    }
    if (is_step && info.si_code == TRAP_TRACE)
        counter_refuse(guest->counter, "single-steps itself");
    if (timers_drop_tick(guest, &info))
        return 0;
    pass_on(guest, &info);
    return signal;
}
