#include "target/ptrace/tracee.h"

#include "arch/insn.h"
#include "base/remote.h"
#include "target/ptrace/trampoline.h"

#include <sys/uio.h>

#define SYSCALL_OPCODE 0x050f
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
    Regs rewound = tracee_rewound(&tracee->regs), regs = rewound;

    tracee->skipped = tracee->regs;
    tracee->skipping = true;
    if (number >= 0) {
        tracee_guard(tracee, !trampoline_divert(tracee, &regs, &rewound, RESULT_OWN));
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

static void set_options(const Tracee *tracee)
{
    ptrace(PTRACE_SETOPTIONS, tracee->tid, NULL,
           (long)((TRACE_OPTIONS & ~(tracee->skips_children ? CHILD_OPTIONS : 0)) |
                  (tracee->guarded ? PTRACE_O_EXITKILL : 0)));
}

void tracee_guard(Tracee *tracee, bool on)
{
    if (tracee->launched && tracee->guarded != on) {
        tracee->guarded = on;
        set_options(tracee);
    }
}

void tracee_skip_children(Tracee *tracee, bool skips)
{
    tracee->skips_children = skips;
    set_options(tracee);
}

bool tracee_read(const Tracee *tracee, uint64_t runtime_addr, void *bytes, size_t size)
{
    return remote_read(tracee->tid, runtime_addr, bytes, size) == size;
}

bool tracee_write(const Tracee *tracee, uint64_t runtime_addr, const void *bytes, size_t size)
{
    struct iovec ours = { (void *)bytes, size }, theirs = { (void *)runtime_addr, size };

    return process_vm_writev(tracee->tid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

uint64_t tracee_push(const Tracee *tracee, const void *bytes, size_t size)
{
    uint64_t runtime_addr = (tracee->regs.rsp - RED_ZONE_BYTES - TRACEE_FRAME_BYTES - size) &
                            -(uint64_t)STACK_ALIGNMENT;

    return tracee_write(tracee, runtime_addr, bytes, size) ? runtime_addr : 0;
}

// orig_rax keeps the call's number even once a signal handler is set to run, so the instruction
// before rip must be a `syscall` too. rcx cannot tell: with FRED, `syscall` leaves it alone.
bool tracee_is_returning(const Tracee *tracee)
{
    uint16_t opcode = SYSCALL_OPCODE; // for code that cannot be read

    if ((int64_t)tracee->regs.orig_rax < 0)
        return false;
    tracee_read(tracee, tracee->regs.rip - SYSCALL_BYTES, &opcode, sizeof opcode);
    return opcode == SYSCALL_OPCODE;
}

bool tracee_will_restart(const Tracee *tracee)
{
    uint64_t code = -tracee->regs.rax;

    return (int64_t)tracee->regs.orig_rax >= 0 && code >= FIRST_RESTART_CODE &&
           code <= LAST_RESTART_CODE;
}
