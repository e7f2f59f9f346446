// The few system calls that unskid must see: those that change code, leave a signal handler, or
// would break counting. All others run at full speed.
#pragma once

#include "count/guest.h"

void syscall_watch_all(CountCode *code);
// For a thread that has called for unskid with CALL_SYSCALL.
void syscall_before(Guest *guest, uint32_t exit);
// For a thread that awaited the call's exit.
void syscall_after(Guest *guest);
