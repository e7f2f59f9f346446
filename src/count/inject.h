// Makes a traced thread run system calls of ours, and leaves it as it was.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <sys/user.h>

typedef struct {
    pid_t tid;
    uint64_t syscall_addr, name_addr;
    struct user_regs_struct regs;
    uint64_t mask, word;
    bool poked;   // `word` is the program's own code at `syscall_addr`
    bool dying;   // its end is left to be reported, so it must not be resumed
    bool stopped; // a SIGSTOP came meanwhile
} Injection;

// The thread must be in a ptrace stop, and not inside a system call. `syscall_addr` is that of
// a system call instruction, or 0 to write one over the thread's next instruction for now.
// `name_addr` is that of a short string, unless `syscall_addr` is 0.
Injection injection_begin(pid_t tid, uint64_t syscall_addr, uint64_t name_addr);
// Returns -1 and sets errno on failure: ESRCH if the thread is dying, which is left to be reported.
int64_t injection_call(Injection *injection, long number, const uint64_t arguments[6]);
void injection_end(Injection *injection);

#define INJECT(injection, name, ...) \
    injection_call(injection, SYS_##name, (uint64_t[6]){ __VA_ARGS__ })

// Makes an empty file in memory. Returns the process's descriptor for it, and sets `*own_fd` to
// unskid's; both are -1 on failure.
int64_t injection_share_file(Injection *injection, int *own_fd);
// Closes a descriptor of the process, unless it is negative. It keeps errno.
void injection_close(Injection *injection, int64_t fd);
// Grows such a file by `size`, and maps the new part into unskid. NULL on failure.
void *shared_file_extend(int own_fd, size_t offset, size_t size);
