#include "count/inject.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ERRNO = 4095, SYSCALL_STOP = SIGTRAP | 0x80 };

static void poke_syscall(Injection *injection)
{
    static const char syscall_and_name[sizeof(uint64_t)] = { 0x0f, 0x05, 'c', 'o', 'u', 'n', 't' };
    uint64_t word;

    memcpy(&word, syscall_and_name, sizeof word);
    injection->syscall_addr = injection->regs.rip & -sizeof word;
    injection->word = (uint64_t)ptrace(PTRACE_PEEKTEXT, injection->tid, injection->syscall_addr, 0);
    injection->poked = ptrace(PTRACE_POKETEXT, injection->tid, injection->syscall_addr, word) == 0;
    if (!injection->poked)
        injection->syscall_addr = 0;
}

Injection injection_begin(pid_t tid, uint64_t syscall_addr)
{
    Injection injection = { .tid = tid, .syscall_addr = syscall_addr };

    ptrace(PTRACE_GETREGS, tid, 0, &injection.regs);
    ptrace(PTRACE_GETSIGMASK, tid, sizeof injection.mask, &injection.mask);
    ptrace(PTRACE_SETSIGMASK, tid, sizeof injection.mask, &(uint64_t){ UINT64_MAX });
    if (!syscall_addr)
        poke_syscall(&injection);
    return injection;
}

static bool run_to_syscall_stop(Injection *injection)
{
    siginfo_t info;

    do {
        if (ptrace(PTRACE_SYSCALL, injection->tid, 0, 0) ||
            waitid(P_PID, (id_t)injection->tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL))
            return false;
        if (info.si_code != CLD_TRAPPED || info.si_status >> 8 == PTRACE_EVENT_EXIT) {
            errno = ESRCH;
            return false;
        }
        waitid(P_PID, (id_t)injection->tid, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
        injection->stopped |= info.si_status == SIGSTOP;
    } while (info.si_status == SIGSTOP || info.si_status >> 8 == PTRACE_EVENT_STOP);
    errno = EFAULT; // no other signal gets through, unless the call itself raised it
    return info.si_status == SYSCALL_STOP;
}

int64_t injection_call(Injection *injection, long number, const uint64_t arguments[6])
{
    struct user_regs_struct regs = injection->regs;
    unsigned long long *const places[] = { &regs.rdi, &regs.rsi, &regs.rdx,
                                           &regs.r10, &regs.r8,  &regs.r9 };

    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        *places[i] = arguments[i];
    regs.rip = injection->syscall_addr;
    regs.rax = (uint64_t)number;
    regs.orig_rax = UINT64_MAX;
    if (ptrace(PTRACE_SETREGS, injection->tid, 0, &regs))
        return -1;
    for (int stops = 0; stops < 2; stops++) // its entry and its exit
        if (!run_to_syscall_stop(injection))
            return -1;
    if (ptrace(PTRACE_GETREGS, injection->tid, 0, &regs))
        return -1;
    if (-regs.rax > MAX_ERRNO || !regs.rax)
        return (int64_t)regs.rax;
    errno = (int)-regs.rax;
    return -1;
}

void injection_end(Injection *injection)
{
    int number = errno;

    if (injection->poked)
        ptrace(PTRACE_POKETEXT, injection->tid, injection->syscall_addr, injection->word);
    ptrace(PTRACE_SETREGS, injection->tid, 0, &injection->regs);
    ptrace(PTRACE_SETSIGMASK, injection->tid, sizeof injection->mask, &injection->mask);
    if (injection->stopped)
        syscall(SYS_tkill, injection->tid, SIGSTOP);
    errno = number;
}
