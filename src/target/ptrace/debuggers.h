// Makes way for programs that use ptrace themselves, since a thread can have only one tracer.
//
// Debuggers do, and so does LeakSanitizer, which stops all threads for its check at exit. unskid
// follows every system call of such a program, and lets a process go just before it is asked for.
#pragma once

#include "target/ptrace/state.h"

// Whether the thread's program imports ptrace() or is built with a sanitizer that checks for leaks.
bool debuggers_includes(Tracer *tracer, pid_t tid);
// At the start of a system call. Returns GO_ON, LET_GO or HOLD.
int debuggers_on_call(Tracer *tracer, Tracee *tracee);
// Lets go of what held threads wait for, and resumes them. Returns true while any is still held.
bool debuggers_make_way(Tracer *tracer);
