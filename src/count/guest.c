#include "count/guest.h"

#include "base/error.h"
#include "count/harvest.h"
#include "count/phase.h"
#include "count/sharing.h"
#include "target/ptrace/repair.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>

Guest *counter_add_guest(Counter *counter, pid_t tid, Await awaits)
{
    Guest *guest = g_new(Guest, 1);

    *guest = (Guest){
        .counter = counter, .pid = tid, .tid = tid, .awaits = awaits, .repaired.tid = tid
    };
    g_hash_table_insert(counter->guests, GINT_TO_POINTER(tid), guest);
    return guest;
}

Guest *counter_find_guest(const Counter *counter, pid_t tid)
{
    return g_hash_table_lookup(counter->guests, GINT_TO_POINTER(tid));
}

static void place_fault(void *counter, const PageFault *fault)
{
    const Guest *guest = counter_find_guest(counter, fault->tid);

    if (guest && guest->area)
        harvest_fault(guest->space, fault->code_addr, fault->data_addr);
}

void counter_drain_faults(Counter *counter)
{
    if (counter->faults)
        counter->lost_faults += fault_feed_drain(counter->faults, place_fault, counter);
}

void counter_release(Counter *counter, GError *refusal)
{
    GHashTableIter all;
    Guest *guest;

    if (counter->refusal)
        g_clear_error(&refusal);
    else
        counter->refusal = refusal;
    g_hash_table_iter_init(&all, counter->guests);
    while (!counter->releasing && g_hash_table_iter_next(&all, NULL, (gpointer *)&guest))
        ptrace(PTRACE_INTERRUPT, guest->tid, 0, 0);
    counter->releasing = true;
}

void counter_end(Counter *counter)
{
    counter->ended = true;
    counter->releasing = false; // those under repair need another interrupt
    counter_release(counter, NULL);
}

void counter_refuse(Counter *counter, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    GError *refusal = g_error_new_valist(UNSKID_ERROR, ERROR_FAILED, format, args);
    va_end(args);
    g_prefix_error(&refusal, "the program ");
    counter_release(counter, refusal);
}

bool guest_read_registers(Guest *guest)
{
    return ptrace(PTRACE_GETREGS, guest->tid, 0, &guest->regs) == 0;
}

void guest_write_registers(const Guest *guest)
{
    ptrace(PTRACE_SETREGS, guest->tid, 0, &guest->regs);
}

// Returns whether it was blocked.
static bool set_trap_blocked(const Guest *guest, bool blocked)
{
    uint64_t mask = 0, bit = signal_bit(SIGTRAP);

    ptrace(PTRACE_GETSIGMASK, guest->tid, sizeof mask, &mask);
    if (blocked != (bool)(mask & bit))
        ptrace(PTRACE_SETSIGMASK, guest->tid, sizeof mask, &(uint64_t){ mask ^ bit });
    return mask & bit;
}

void guest_leave_trap(Guest *guest)
{
    const TrapRoutine *trap = &count_space_code(guest->space)->trap;
    bool unblocked = guest->regs.rip >= trap->unblocked && guest->regs.rip <= trap->end &&
                     guest->area->slots->old_mask & signal_bit(SIGTRAP);

    if (unblocked || guest->must_reblock)
        set_trap_blocked(guest, true);
    guest->must_reblock = false;
    harvest_leave_trap(count_space_code(guest->space), guest->area->slots, &guest->regs);
}

void guest_recover(Guest *guest)
{
    if (!guest->area)
        return;
    guest_leave_trap(guest);
    guest->awaits = AWAIT_ANY;
    harvest_thread(guest->space, guest->area->slots, &guest->regs);
}

static void take_result(Guest *guest, FragmentResult result, uint32_t code_addr)
{
    switch (result) {
    case FRAGMENT_DONE:
        guest->regs.rip = code_addr;
        break;
    case FRAGMENT_NATIVE:
        guest->awaits = AWAIT_STEP;
        guest->step_addr = guest->regs.rip;
        guest->must_reblock = set_trap_blocked(guest, false);
        break;
    case FRAGMENT_USES_GS:
        counter_refuse(guest->counter, "uses the gs segment (at 0x%llx), which holds the counters",
                       guest->regs.rip);
        break;
    case FRAGMENT_NO_ROOM:
        counter_refuse(guest->counter, "has run or rewritten more code than there is room for");
        break;
    }
}

void guest_enter(Guest *guest, bool findable)
{
    CountSpace *space = guest->space;
    uint32_t code_addr = 0;

    guest->awaits = AWAIT_ANY;
    guest->regs.gs_base = guest->area->runtime_addr;
    if (!guest->counter->releasing &&
        !count_code_find_mark(count_space_code(space), guest->regs.rip)) {
        if (phase_ends_at(space, guest->regs.rip)) {
            counter_drain_faults(guest->counter);
            phase_advance(space, &guest->regs);
        } else if (count_cache_is_boundary(space->cache, guest->regs.rip)) { // it may be hot code
            sharing_make_private(space, guest->tid);
            count_cache_remove_boundary(space->cache, guest->regs.rip);
        }
        FragmentResult result =
            count_space_translate(space, guest->tid, guest->regs.rip, findable, &code_addr);
        take_result(guest, result, code_addr);
    }
    guest_write_registers(guest);
}

// While the program lives there is time to finish a repair. Returns whether it is over.
static bool end_repair(Guest *guest)
{
    if (guest->awaits != AWAIT_REPAIR)
        return true;
    if (!guest->counter->ended)
        return false;
    if (guest->repaired.repair.stage == REPAIR_RUNNING) {
        ptrace(PTRACE_INTERRUPT, guest->tid, 0, 0);
        return false;
    }
    if (repair_needs_tracer(&guest->repaired))
        repair_cancel(&guest->repaired);
    return true;
}

// Returns false if a trap of ours is on its way, which would kill a thread that nobody traces.
static bool release(Guest *guest, int signal)
{
    if (guest->awaits == AWAIT_BIRTH || guest->awaits == AWAIT_STEP ||
        guest->awaits == AWAIT_HANDLER || !end_repair(guest))
        return false;
    if (guest->area && guest_read_registers(guest)) {
        if (guest->regs.rip == count_space_code(guest->space)->trap.end)
            return false;
        guest_recover(guest);
        if (guest->regs.gs_base == guest->area->runtime_addr)
            guest->regs.gs_base = 0;
        guest_write_registers(guest);
    }
    if (ptrace(PTRACE_DETACH, guest->tid, 0, signal) == 0)
        guest_remove(guest);
    return true;
}

void guest_resume(Guest *guest, int signal)
{
    static const enum __ptrace_request requests[] = {
        [AWAIT_ANY] = PTRACE_CONT,
        [AWAIT_BIRTH] = PTRACE_CONT,
        [AWAIT_EXEC_RETURN] = PTRACE_SYSCALL,
        [AWAIT_SYSCALL_ENTRY] = PTRACE_SYSCALL,
        [AWAIT_SYSCALL_EXIT] = PTRACE_SYSCALL,
        [AWAIT_REPAIR] = PTRACE_SYSCALL,
        [AWAIT_HANDLER] = PTRACE_SINGLESTEP,
        [AWAIT_STEP] = PTRACE_SINGLESTEP,
    };

    if (guest->space && guest->space->failure)
        counter_release(guest->counter, g_error_copy(guest->space->failure));
    if (guest->space && code_pages_are_denied(guest->space->pages))
        counter_refuse(guest->counter, "has hidden its mappings from its own user");
    if (!guest->counter->releasing || !release(guest, signal))
        ptrace(requests[guest->awaits], guest->tid, 0, signal);
}

void guest_check_code(Guest *guest, uint64_t start, uint64_t end)
{
    uint64_t changed_addr = code_pages_find_changed(guest->space->pages, start, end);

    if (changed_addr)
        counter_refuse(guest->counter,
                       "had its read-only code at 0x%" PRIx64 " changed through a file or "
                       "/proc/PID/mem, and may have gone on running the old code",
                       changed_addr);
}

void guest_join_space(Guest *guest, CountSpace *space)
{
    guest->space = space;
    space->guest_count++;
}

void guest_leave_space(Guest *guest)
{
    CountSpace *space = guest->space;

    if (!space)
        return;
    counter_drain_faults(guest->counter);
    if (guest->area)
        guest->area->in_use = false;
    if (--space->guest_count == 0) {
        guest_check_code(guest, 0, UINT64_MAX);
        harvest_all(space);
        count_space_free(space);
    }
    guest->space = NULL;
    guest->area = NULL;
}

void guest_remove(Guest *guest)
{
    guest_leave_space(guest);
    g_hash_table_remove(guest->counter->guests, GINT_TO_POINTER(guest->tid));
}
