// What the tracer's loop (tracer.c) and its answers to stops (tracer_stop.c) share.
#pragma once

#include "target/ptrace/ticker.h"

struct Tracer {
    TracerOptions options;
    TracerObserver observer;
    GHashTable *tracees; // tid to Tracee
    Tickers *tickers;
    TracerOutcome outcome;
    uint64_t next_poll_ns;
    uint64_t signalled_ns[NSIG]; // when the program last got each signal from someone else
    bool pestered;               // a signal that the program ignores has cut a call short
    bool closing;   // it starts nothing that it would have to finish, but for transfers
    bool impatient; // nor those
};

// Reports the thread's end, and frees it.
void tracer_remove(Tracer *tracer, Tracee *tracee);
// Deals with a ptrace stop, and lets the thread go on.
void tracer_handle_stop(Tracer *tracer, Tracee *tracee, int wait_status);
