// One traced thread, for the parts of the tracer alone.
#pragma once

#include "target/ptrace/tracer.h"
#include "target/task.h"

#include <sys/ptrace.h>

#define CHILD_OPTIONS (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK)
#define TRACE_OPTIONS \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | CHILD_OPTIONS)
#define RED_ZONE_BYTES 128
#define TRACEE_FRAME_BYTES 96 // below the red zone, for trampoline.h

typedef struct user_regs_struct Regs;

// Following a thread means stopping it at each system call, so it is rationed.
typedef struct {
    double calls; // that may still be followed
    uint64_t counted_ns, resume_ns, rest_ns;
} Ration;

typedef enum {
    TICKER_NONE,
    TICKER_WANTED,
    TICKER_NEEDS_IGNORING,
    TICKER_NEEDS_CREATING,
    TICKER_NEEDS_STARTING,
    TICKER_RUNNING,
} TickerStage;

typedef struct {
    TickerStage stage;
    int timer_id;
    uint64_t interval_ns;
    pid_t own_tid;
    long borrowed_for; // the system call that runs in place of the thread's own, or 0
    bool muffled;      // the thread has blocked the signal for a while
} Ticker;

typedef enum { REPAIR_NONE, REPAIR_REWOUND, REPAIR_RUNNING } RepairStage;

typedef struct {
    RepairStage stage;
    const struct Mendable *call;
    Regs cut; // as the call left them
    uint64_t piece_bytes;
} Repair;

// What polling has seen.
typedef struct {
    uint64_t next_ns, ticked_ns;
    uint64_t interrupted_ns, latency_ns; // from an interrupt to its stop, at best
    uint64_t asleep_since_ns, sleeps;    // 0 if it was not asleep
    uint64_t blocked_since_ns;           // of the timer's signal; 0 if it was not blocked
    uint64_t faults, seen_cpu_ns, busy_ns;
    uint64_t user_ns, kernel_ns; // that reported stops have stood for
} Watch;

typedef struct {
    pid_t pid, tid;
    bool launched;
    Regs regs; // at its latest stop
    bool followed, in_call;
    bool interrupted; // and has not stopped yet
    bool skipping;    // its own call is to be made again after this one
    bool group_stopped;
    bool guarded;             // it dies with unskid
    bool skips_children;      // those that it forks are not traced
    bool may_trace;           // it may use ptrace itself, so all its calls are followed
    bool leaving;             // it is to be let go, for another tracer
    pid_t wanted_pid;         // it is held at a call until that process has been let go; else 0
    uint64_t trampoline_addr; // 0 if not known yet
    Regs skipped;             // at the start of that call
    uint64_t call_start_ns;   // 0 if not followed then
    Ration ration;
    Ticker ticker;
    Repair repair;
    Watch watch;
} Tracee;

void tracee_set_regs(Tracee *tracee, const Regs *regs);
// From the start or the end of a system call, goes back to just before it.
Regs tracee_rewound(const Regs *regs);
// At the start of a system call, makes this one instead, or none for -1. At its end, the tracer
// calls tracee_end_skip().
void tracee_skip_call(Tracee *tracee, long number, const uint64_t arguments[4]);
void tracee_end_skip(Tracee *tracee);
// While on, a launched thread dies with unskid rather than run on with registers of our making.
// That is the last resort, where there can be no trampoline.
void tracee_guard(Tracee *tracee, bool on);
void tracee_skip_children(Tracee *tracee, bool skips);

bool tracee_read(const Tracee *tracee, uint64_t runtime_addr, void *bytes, size_t size);
bool tracee_write(const Tracee *tracee, uint64_t runtime_addr, const void *bytes, size_t size);
// Puts bytes below the stack's red zone, as a signal would. Returns their address, or 0.
uint64_t tracee_push(const Tracee *tracee, const void *bytes, size_t size);

// Whether it is stopped on its way out of a system call, with the result in rax.
bool tracee_is_returning(const Tracee *tracee);
// Whether the result is one of the kernel's own codes for a call that it may restart.
bool tracee_will_restart(const Tracee *tracee);
