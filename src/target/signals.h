// Holds back the signals that would end or stop unskid while it profiles, and takes them in turn.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    sigset_t mask;
    struct sigaction child_action;
} SavedSignals;

// Blocks SIGCHLD and the signals that people send, in this thread and those that it starts.
SavedSignals signals_hold(void);
// Puts things back. It is safe between fork and exec.
void signals_restore(const SavedSignals *saved);
// The same, but first discards the held signals that were not taken.
void signals_release(const SavedSignals *saved);

// The next held signal, or 0 when the time is up.
int signals_take(uint64_t timeout_ns, siginfo_t *info);
// Does what the signal does by default, even if it is held.
void signals_suffer(int number);
// Whether people send the signal to make a program end: Ctrl-C, `kill` and the like.
bool signals_is_stop_request(int number);
// Whether such a signal is held and has not been taken.
bool signals_stop_is_pending(void);
