// A thread's registers and the top of its stack, to be unwound after it has run on.
// Only the calls are kept in the recording.
#pragma once

#include "capture/capture.h"
#include "target/ptrace/tracer.h"

typedef struct StackCopy StackCopy;

// Copies up to `stack_bytes`. Free it with g_free().
StackCopy *stack_copy_take(const ThreadStop *thread_stop, size_t stack_bytes);
const Registers *stack_copy_registers(const StackCopy *stack_copy);
uint64_t stack_copy_addr(const StackCopy *stack_copy);
// NO_ID if `stack_copy` is NULL.
StackId stack_copy_unwind(StackCopy *stack_copy, Capture *capture, pid_t pid);
