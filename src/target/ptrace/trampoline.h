// Lets a launched thread outlive unskid while it is in a system call of unskid's making.
//
// Such a call runs with other arguments than the program's. unskid puts them back afterwards, but
// cannot if it is killed. So the call returns to a few instructions in the unused end of the vDSO's
// last page, which take the program's registers from the stack. While unskid lives they never run.
#pragma once

#include "target/ptrace/tracee.h"

// What the program is to find in rax.
typedef enum {
    RESULT_OWN,    // its own value
    RESULT_CALLS,  // the call's result
    RESULT_SUMMED, // its own value, plus the call's result unless that is an error
} ResultRule;

// Changes `call`, the registers at the start of a system call, so that it ends as `own`. False if
// the kernel has no vDSO with room, or the stack none.
bool trampoline_divert(Tracee *tracee, Regs *call, const Regs *own, ResultRule rule);
