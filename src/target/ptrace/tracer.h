// Watches a program's threads and children through ptrace, and stops them where they cannot tell.
//
// A launched thread gets a CPU-time timer whose signal is swallowed (ticker.h). Other threads are
// interrupted, where possible between two system calls. Calls that tracing cuts short are made
// again (repair.h). docs/recording.md lists what a program can still notice.
//
// Call everything from one thread, with signals held (signals.h), and end that thread after
// tracer_free(): the kernel then lets go of the program without waking it.
#pragma once

#include "profile/profile.h"

#include <sys/types.h>
#include <sys/user.h>

typedef struct Tracer Tracer;

// Where a thread was found.
typedef struct {
    pid_t pid, tid;
    const struct user_regs_struct *regs; // in a system call, rip is past the instruction
    SampleKind kind;                     // SAMPLE_SKIDDED, SAMPLE_SYSCALL or SAMPLE_FAULT
    // The user or kernel time that it stands for. Stops with none share that of the thread's
    // next one in the same mode: they add detail, but cannot be trusted with the split.
    uint64_t cpu_ns;
    bool can_run_on; // the thread is stopped, and the instruction at rip is its next
} ThreadStop;

typedef enum { TASK_STARTED, TASK_EXECUTED, TASK_ENDED } TaskChange;

typedef struct {
    TaskChange change;
    pid_t pid, tid;
    pid_t parent_pid; // for a new thread, its own process
} TaskNews;

// The thread waits while these run.
typedef struct {
    void *context;
    void (*thread_stop)(void *context, const ThreadStop *thread_stop);
    void (*used_cpu)(void *context, pid_t tid, uint64_t cpu_ns);
    bool (*wants_stop)(void *context); // asked for a running thread that has no timer
    void (*news)(void *context, TaskNews news);
    void (*warn)(void *context, const char *sentence);
} TracerObserver;

typedef struct {
    pid_t pid;
    bool launched;         // it is a child, which may get timers
    uint64_t tick_ns;      // CPU time between a timer's signals, while few threads are busy
    uint64_t interrupt_ns; // between interrupts of a running thread with no timer; 0: when wanted
    uint64_t detail_ns;    // between those of one with a timer; 0 for none
    unsigned cpu_count;
    bool only_for_windows; // perf takes all the samples, so not every short task need be watched
    bool frugal;           // those come less often where stops are slow
} TracerOptions;

typedef struct {
    bool ended;
    int wait_status;             // -1 if unknown
    uint64_t user_ns, kernel_ns; // of a launched program and the children that it waited for
    int stop_signal;             // it has stopped for this since the last call; else 0
    bool told_to_stop;           // another process has sent it a signal to end
} TracerOutcome;

// Until tracer_seize(), it only watches for the program to stop or end.
Tracer *tracer_new(const TracerOptions *options, const TracerObserver *observer);
// First finishes the calls that it is in the middle of, which can take up to two seconds.
void tracer_free(Tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

// Traces all of the program's threads, and those it starts from now on. Returns 0 or an errno.
int tracer_seize(Tracer *tracer);
// Traces a descendant that has turned out to be busy, if it was passed over when it started.
void tracer_seize_busy(Tracer *tracer, pid_t pid);
// Deals with all that has happened. Call again at SIGCHLD, or after the time that it returns.
uint64_t tracer_work(Tracer *tracer, TracerOutcome *outcome);
