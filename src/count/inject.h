// Makes a traced thread run system calls of ours, and leaves it as it was.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct {
    pid_t tid;
    uint64_t syscall_addr;
    struct user_regs_struct regs;
    uint64_t mask, word;
    bool poked;   // `word` is the program's own code at `syscall_addr`
    bool stopped; // a SIGSTOP came meanwhile
} Injection;

// The thread must be in a ptrace stop, and not inside a system call. `syscall_addr` is that of
// a system call instruction, or 0 to write one over the thread's next instruction for now.
Injection injection_begin(pid_t tid, uint64_t syscall_addr);
// Returns -1 and sets errno on failure: ESRCH if the thread is dying, which is left to be reported.
int64_t injection_call(Injection *injection, long number, const uint64_t arguments[6]);
void injection_end(Injection *injection);

// With `syscall_addr` 0: the address of a short string.
static inline uint64_t injection_name_addr(const Injection *injection)
{
    return injection->syscall_addr + 2;
}
