// What the tracer's loop (tracer.c) and its answers to stops share.
#pragma once

#include "target/ptrace/ticker.h"

// How a stopped thread goes on, unless it is with a signal to deliver.
enum { GO_ON = 0, LISTEN = -1, LET_GO = -2, HOLD = -3 };

struct Tracer {
    TracerOptions options;
    TracerObserver observer;
    GHashTable *tracees; // tid to Tracee
    Tickers *tickers;
    TracerOutcome outcome;
    uint64_t next_poll_ns;
    uint64_t signalled_ns[NSIG]; // when the program last got each signal from someone else
    unsigned busy_threads;
    double births; // that may still be given a timer at once, as of `births_ns`
    uint64_t births_ns;
    bool skipped_children;

    // For debuggers.c.
    GHashTable *executables; // a file's identity to whether it may use ptrace
    uint64_t debugger_calls;
    bool holding;
    pid_t leak_checked_pid;
    uint64_t leak_checked_ns;

    bool pestered;  // a signal that the program ignores has cut a call short
    bool closing;   // it starts nothing that it would have to finish, but for transfers
    bool impatient; // nor those
};

Tracee *tracer_find(const Tracer *tracer, pid_t tid);
// Whether so many tasks have started of late that setting up each would slow the program.
bool tracer_is_swamped(Tracer *tracer);
// Warns with a sentence that starts with the thread's name.
void tracer_warn(const Tracer *tracer, pid_t tid, const char *rest);
// Reports the thread's end, and frees it.
void tracer_remove(Tracer *tracer, Tracee *tracee);
// Deals with a ptrace stop, and lets the thread go on.
void tracer_handle_stop(Tracer *tracer, Tracee *tracee, int wait_status);
// `next` is GO_ON, another of those, or a signal.
void tracer_go_on(Tracer *tracer, Tracee *tracee, int next);
