// Keeps a fast periodic timer from starving a counted thread.
//
// Each signal that a handler takes costs several ptrace stops. If that is longer than the timer's
// period, the next tick is due as the handler returns, and the program never gets on. So a tick
// that comes too soon after a handler is dropped, as the kernel drops one that comes while the last
// is pending. That is safe only where another will follow, so the calls that set timers are
// watched.
#pragma once

#include "count/guest.h"

#include <signal.h>

// For setitimer(), alarm(), timer_settime() and timer_delete(). Returns whether to call
// timers_after_call() when it has returned.
bool timers_before_call(Guest *guest, const struct user_regs_struct *call);
void timers_after_call(Guest *guest, const struct user_regs_struct *call);

// For each signal. Returns whether it is a tick that the thread is not to get.
bool timers_drop_tick(Guest *guest, siginfo_t *info);
void timers_note_handler_return(Guest *guest);
