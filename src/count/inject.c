#include "count/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ERRNO = 4095, SYSCALL_STOP = SIGTRAP | 0x80 };

static void poke_syscall(Injection *injection)
{
    static const char syscall_and_name[sizeof(uint64_t)] = { 0x0f, 0x05, 'c', 'o', 'u', 'n', 't' };
    uint64_t word;

    memcpy(&word, syscall_and_name, sizeof word);
    injection->syscall_addr = injection->regs.rip & -sizeof word;
    injection->name_addr = injection->syscall_addr + 2;
    injection->word = (uint64_t)ptrace(PTRACE_PEEKTEXT, injection->tid, injection->syscall_addr, 0);
    injection->poked = ptrace(PTRACE_POKETEXT, injection->tid, injection->syscall_addr, word) == 0;
    if (!injection->poked)
        injection->syscall_addr = 0;
}

Injection injection_begin(pid_t tid, uint64_t syscall_addr, uint64_t name_addr)
{
    Injection injection = { .tid = tid, .syscall_addr = syscall_addr, .name_addr = name_addr };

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
            injection->dying = true;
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
    if (injection->dying) {
        errno = ESRCH;
        return -1;
    }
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

int64_t injection_share_file(Injection *injection, int *own_fd)
{
    int64_t fd =
        INJECT(injection, memfd_create, injection->name_addr, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", injection->tid, (int)fd);

    *own_fd = fd < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
    if (*own_fd >= 0)
        return fd;
    injection_close(injection, fd);
    return -1;
}

void injection_close(Injection *injection, int64_t fd)
{
    int number = errno;

    if (fd >= 0)
        INJECT(injection, close, (uint64_t)fd);
    errno = number;
}

void *shared_file_extend(int own_fd, size_t offset, size_t size)
{
    if (ftruncate(own_fd, (off_t)(offset + size)))
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, own_fd, (off_t)offset);
    return bytes == MAP_FAILED ? NULL : bytes;
}
