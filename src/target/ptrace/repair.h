// Finishes a system call that was cut short only because its thread is traced.
//
// A traced thread wakes for an interrupt, and for signals that it ignores. The kernel restarts
// most calls, but some fail with EINTR and some return part of a transfer. For those the thread
// is put back before the call, and runs it again for the time or the bytes that are left.
#pragma once

#include "target/ptrace/tracee.h"

// What may be put right at this stop.
typedef enum {
    MEND_WAITS,   // only calls that failed with EINTR
    MEND_CERTAIN, // also transfers that nothing but a signal leaves short
    MEND_ALL,     // also those that a timeout might have
} MendScope;

// Whether the thread is returning from a call that may have been cut short. It is quick.
bool repair_may_be_needed(const Tracee *tracee);
// Rewinds such a call. It must then be followed until `repair.stage` is REPAIR_NONE.
void repair_begin(Tracee *tracee, MendScope scope);
// Undoes the rewinding, for a signal that would have cut the call short anyway.
void repair_cancel(Tracee *tracee);
// At the start of the rewound call. `waited_ns` has passed since the program first made it.
void repair_enter(Tracee *tracee, uint64_t waited_ns);
// At its end. Gives back the program's own arguments, with the result so far.
void repair_leave(Tracee *tracee, MendScope scope);

// Whether the thread would come to harm if it were let go now.
bool repair_needs_tracer(const Tracee *tracee);
