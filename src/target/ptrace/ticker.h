// Gives a launched thread a timer that signals it as it uses CPU time.
//
// The kernel raises the signal on the thread's way back to user code, so it cuts no call short,
// and it finds the thread in user code, a fault or a system call without bias. The thread creates
// the timer itself: each of its first few system calls is borrowed, and then made again.
#pragma once

#include "target/ptrace/tracee.h"

#include <signal.h>

// The C library keeps this signal for itself, so programs neither block it nor wait for it, and
// its handler passes over one that it did not send. Where there is no handler it is set to be
// ignored, so that the program outlives unskid.
#define TICK_SIGNAL 33

typedef struct Tickers Tickers;

Tickers *tickers_new(uint64_t tick_ns);
void tickers_free(Tickers *tickers);
// One thread answers the ticks of all, so they come less often while many threads are busy.
void tickers_set_load(Tickers *tickers, unsigned busy_threads);

bool ticker_is_being_set(const Tracee *tracee);
// At the start of a system call. False if it leaves the call alone, because the thread's timer is
// as it should be or it can have none.
bool ticker_borrow_call(Tickers *tickers, Tracee *tracee);
// At the end of a borrowed call.
void ticker_take_result(Tracee *tracee);

// The CPU time since the previous tick, or 0 if the signal is not a tick.
uint64_t ticker_time_ns(const Tracee *tracee, const siginfo_t *info);

// A timer outlives its thread, so the process's next new thread deletes it.
void ticker_thread_ended(Tickers *tickers, const Tracee *tracee);
// An exec or the end of a process deletes all its timers.
void ticker_process_ended(Tickers *tickers, pid_t pid);
