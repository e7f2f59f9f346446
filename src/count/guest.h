// A guest is one thread of a counted program. This is how each moves into and out of translated
// code.
//
// Functions here take a thread that is in a ptrace stop. If it is killed meanwhile, ptrace fails
// quietly, and its end is reported as any other.
#pragma once

#include "count/faults.h"
#include "count/space.h"
#include "target/ptrace/tracee.h"

typedef struct {
    Profile *profile;
    Capture *capture;
    GHashTable *guests; // Guest, by tid
    GHashTable *pool;   // for count/sharing.h
    FaultFeed *faults;  // or NULL
    uint64_t lost_faults;
    bool ended;      // the program has been reaped
    bool releasing;  // each thread goes back to the program's own code at its next stop
    GError *refusal; // why that began early
} Counter;

// The stop that a thread is running towards.
typedef enum {
    AWAIT_ANY,
    AWAIT_BIRTH,  // the first one
    AWAIT_PARENT, // none: it is held until its parent's stop says what it shares
    AWAIT_EXEC_RETURN,
    AWAIT_SYSCALL_ENTRY,
    AWAIT_SYSCALL_EXIT,
    AWAIT_REPAIR,  // the entry or exit of a call that is being made again
    AWAIT_HANDLER, // the first instruction of a signal handler
    AWAIT_STEP,    // the end of one untranslated instruction
} Await;

// What count/timers.h keeps for a thread.
typedef struct {
    uint64_t delivered_ns;   // when it got the tick whose handler is running, or 0
    uint64_t quiet_until_ns; // ticks are dropped until then
    bool sets_period;        // whether the timer call in progress does
    int timer_id, overruns;  // the dropped ticks of a POSIX timer that it has not been told of
} Ticks;

typedef struct {
    Counter *counter;
    pid_t pid, tid;
    CountSpace *space; // NULL before the first exec, and once it is exiting
    SlotArea *area;    // NULL until it is set up
    Await awaits;
    bool forked;       // until it is set up, `space` is its parent's
    bool must_reblock; // SIGTRAP is unblocked for the step
    uint64_t step_addr;
    uint64_t generation; // of its space, as it began its last fork; for a new child, its parent's
    Ticks ticks;
    Tracee repaired; // for target/ptrace/repair.h
    uint64_t cut_ns; // when the call under repair was first cut short
    struct user_regs_struct regs;
    struct user_regs_struct call; // as they were before the watched system call
} Guest;

Guest *counter_add_guest(Counter *counter, pid_t tid, Await awaits);
Guest *counter_find_guest(const Counter *counter, pid_t tid);
void counter_drain_faults(Counter *counter);
// Lets every thread run on uncounted. It takes over `refusal`.
void counter_release(Counter *counter, GError *refusal);
// The same, once the program has been reaped.
void counter_end(Counter *counter);
// The same, with a reason that follows "the program".
void counter_refuse(Counter *counter, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool guest_read_registers(Guest *guest);
void guest_write_registers(const Guest *guest);
// Undoes the trap routine, if the thread is in it. `regs` are not written.
void guest_leave_trap(Guest *guest);
// Turns `regs` into the program's own; see harvest_thread(). They are not written.
void guest_recover(Guest *guest);
// Points `regs`, which are the program's own, at the translation, and writes them.
void guest_enter(Guest *guest, bool findable);
// Lets it run to the stop that it awaits, or releases it, which frees it.
void guest_resume(Guest *guest, int signal);
// Refuses if code in the range has changed unseen.
void guest_check_code(Guest *guest, uint64_t start, uint64_t end);

void guest_join_space(Guest *guest, CountSpace *space);
// The last thread to leave harvests the space and frees it.
void guest_leave_space(Guest *guest);
void guest_remove(Guest *guest);
