#include "target/ptrace/tracee.h"

#include "arch/insn.h"
#include "base/remote.h"

#include <sys/uio.h>

#define RED_ZONE_BYTES 128
#define STACK_ALIGNMENT 16

enum { FIRST_RESTART_CODE = 512, LAST_RESTART_CODE = 516 };

// A request fails only for a thread that was killed, whose end is then reported as usual.
void tracee_set_regs(Tracee *tracee, const Regs *regs)
{
    tracee->regs = *regs;
    ptrace(PTRACE_SETREGS, tracee->tid, NULL, &tracee->regs);
}

Regs tracee_rewound(const Regs *regs)
{
    Regs rewound = *regs;

    rewound.rip -= SYSCALL_BYTES;
    rewound.rax = regs->orig_rax;
    rewound.orig_rax = (uint64_t)-1;
    return rewound;
}

void tracee_skip_call(Tracee *tracee, long number, const uint64_t arguments[4])
{
    // Rewound already, so that a bare skip needs nothing more if unskid is killed now.
    Regs regs = tracee_rewound(&tracee->regs);

    tracee->skipped = tracee->regs;
    tracee->skipping = true;
    if (number >= 0) {
        tracee_guard(tracee, true);
        regs.orig_rax = (uint64_t)number;
        regs.rdi = arguments[0];
        regs.rsi = arguments[1];
        regs.rdx = arguments[2];
        regs.r10 = arguments[3];
    }
    tracee_set_regs(tracee, &regs);
}

void tracee_end_skip(Tracee *tracee)
{
    Regs regs = tracee_rewound(&tracee->skipped);

    tracee->skipping = false;
    tracee_set_regs(tracee, &regs);
    tracee_guard(tracee, false);
}

void tracee_guard(Tracee *tracee, bool on)
{
    if (tracee->launched)
        ptrace(PTRACE_SETOPTIONS, tracee->tid, NULL,
               (long)(TRACE_OPTIONS | (on ? PTRACE_O_EXITKILL : 0)));
}

bool tracee_read(const Tracee *tracee, uint64_t runtime_addr, void *bytes, size_t size)
{
    return remote_read(tracee->tid, runtime_addr, bytes, size) == size;
}

uint64_t tracee_push(const Tracee *tracee, const void *bytes, size_t size)
{
    uint64_t runtime_addr = (tracee->regs.rsp - RED_ZONE_BYTES - size) & -(uint64_t)STACK_ALIGNMENT;
    struct iovec ours = { (void *)bytes, size }, theirs = { (void *)runtime_addr, size };

    return process_vm_writev(tracee->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size ? runtime_addr
                                                                                    : 0;
}

// `syscall` leaves its return address in rcx. They differ once a signal handler is set to run.
bool tracee_is_returning(const Tracee *tracee)
{
    return (int64_t)tracee->regs.orig_rax >= 0 && tracee->regs.rcx == tracee->regs.rip;
}

bool tracee_will_restart(const Tracee *tracee)
{
    uint64_t code = -tracee->regs.rax;

    return (int64_t)tracee->regs.orig_rax >= 0 && code >= FIRST_RESTART_CODE &&
           code <= LAST_RESTART_CODE;
}
