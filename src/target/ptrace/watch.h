// Looks at threads between their stops: who is running and is to be interrupted, and since when
// the others have slept.
#pragma once

#include "target/ptrace/tracee.h"

typedef struct {
    const TracerObserver *observer;
    uint64_t interrupt_ns, detail_ns;
    uint64_t now_ns;
    unsigned busy_threads, idle_threads;
    bool frugal;
} WatchRound;

// Starts to count the thread's CPU time from now.
void watch_start(Tracee *tracee);
// Whether it has run, or started, of late.
bool watch_is_busy(const Tracee *tracee, uint64_t now_ns);
// Call at each stop. A thread that seemed idle will soon be looked at again.
void watch_note_stop(Tracee *tracee, uint64_t now_ns);
// Does what is due for the thread. Returns when it next needs this.
uint64_t watch_poll(const WatchRound *round, Tracee *tracee);

// Reports where a stopped thread is: for a tick of `tick_ns`, or for an interrupt if that is 0.
void watch_report_stop(const TracerObserver *observer, Tracee *tracee, uint64_t tick_ns);
// When a thread that has just been woken from a call fell asleep in it, or else `now_ns`.
uint64_t watch_asleep_since_ns(const Tracee *tracee, uint64_t now_ns);
