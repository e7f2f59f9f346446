// Signal stops: the calls of translated code, and the program's own signals. A handler, a core dump
// and a crash report all see the program's own addresses and registers.
#pragma once

#include "count/guest.h"

// Returns the signal to resume the thread with.
int signal_stop_handle(Guest *guest, int signal);

// Being traced wakes a thread for signals that it ignores, and for our interrupts. These finish a
// system call that was cut short so, unless something comes that would have cut it anyway.
void signal_begin_repair(Guest *guest);
void signal_continue_repair(Guest *guest);
void signal_cancel_repair(Guest *guest);
