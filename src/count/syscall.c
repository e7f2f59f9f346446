#include "count/syscall.h"

#include "count/harvest.h"
#include "count/sharing.h"
#include "count/timers.h"
#include "target/launch.h"

#include <asm/prctl.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct user_regs_struct Call;

typedef enum {
    ACTION_RUN,
    ACTION_FOLLOW, // and stop when it returns
    ACTION_DENY,   // as if the kernel lacked it
} SyscallAction;

typedef struct {
    uint16_t number;
    SyscallAction (*before)(Guest *guest, const Call *call);
    void (*after)(Guest *guest, const Call *call);
} Watched;

// Returns whether there was code in the range.
static bool forget_range(Guest *guest, uint64_t start, uint64_t size)
{
    CountSpace *space = guest->space;
    uint64_t end = start + MIN(size, UINT64_MAX - PAGE_SIZE - start);

    if (count_space_overlaps_ours(space, start, end))
        counter_refuse(guest->counter, "needs the memory that holds the counters");
    count_space_refresh(space, guest->tid, 0);
    if (!code_pages_hold_code(space->pages, start, end))
        return false;
    counter_drain_faults(guest->counter);
    if (guest->awaits != AWAIT_SYSCALL_EXIT)
        guest_check_code(guest, start, end);
    sharing_make_private(space, guest->tid);
    if (!space->failure)
        count_space_forget(space, start, end);
    return true;
}

// Returns whether code is involved.
static bool forget_remapped(Guest *guest, const Call *call)
{
    switch (call->rax) {
    case SYS_mmap:
        return (call->r10 & MAP_FIXED && forget_range(guest, call->rdi, call->rsi)) ||
               call->rdx & PROT_EXEC;
    case SYS_munmap:
        return forget_range(guest, call->rdi, call->rsi);
    case SYS_mremap: {
        bool replaces = call->r10 & MREMAP_FIXED && forget_range(guest, call->r8, call->rdx);

        return forget_range(guest, call->rdi, call->rsi) || replaces;
    }
    default:
        return forget_range(guest, call->rdi, call->rsi) || call->rdx & PROT_EXEC;
    }
}

// What ran is harvested while its file is still mapped.
static SyscallAction before_remapping(Guest *guest, const Call *call)
{
    return forget_remapped(guest, call) ? ACTION_FOLLOW : ACTION_RUN;
}

// Another thread may have had the old code translated again meanwhile.
static void after_remapping(Guest *guest, const Call *call)
{
    forget_remapped(guest, call);
    code_pages_doubt(guest->space->pages);
    // Other processes may be running translations of the addresses that it has just mapped.
    if (guest->space->cache->key || guest->space->cache->users > 1)
        count_space_refresh(guest->space, guest->tid, 0);
    else
        guest->space->generation++;
}

// A process that becomes another user must not supply the code that this user's processes run.
static SyscallAction before_setuid(Guest *guest, const Call *call)
{
    const uid_t ids[] = { (uid_t)call->rdi, (uid_t)call->rsi, (uid_t)call->rdx };
    size_t count = call->rax == SYS_setuid ? 1 : call->rax == SYS_setreuid ? 2 : 3;

    for (size_t i = 0; i < count; i++)
        if (ids[i] != (uid_t)-1 && ids[i] != geteuid())
            sharing_make_private(guest->space, guest->tid);
    return ACTION_RUN;
}

static SyscallAction follow(G_GNUC_UNUSED Guest *guest, G_GNUC_UNUSED const Call *call)
{
    return ACTION_FOLLOW;
}

static void after_sigreturn(Guest *guest, G_GNUC_UNUSED const Call *call)
{
    timers_note_handler_return(guest);
    guest_enter(guest, false);
}

static SyscallAction before_timer(Guest *guest, const Call *call)
{
    return timers_before_call(guest, call) ? ACTION_FOLLOW : ACTION_RUN;
}

// The kernel could not restart a sequence that runs at another address.
static SyscallAction deny(G_GNUC_UNUSED Guest *guest, G_GNUC_UNUSED const Call *call)
{
    return ACTION_DENY;
}

static SyscallAction refuse_if(Guest *guest, bool refused, const char *reason)
{
    if (refused)
        counter_refuse(guest->counter, "%s", reason);
    return ACTION_RUN;
}

static bool gains_privileges(const Guest *guest, uint64_t path_addr)
{
    char name[PATH_MAX] = "";
    size_t on_first_page = MIN(PAGE_SIZE - path_addr % PAGE_SIZE, sizeof name - 1);

    code_pages_peek(guest->space->pages, path_addr, name, on_first_page);
    if (strlen(name) == on_first_page)
        code_pages_peek(guest->space->pages, path_addr, name, sizeof name - 1);

    g_autofree char *path =
        g_strdup_printf("/proc/%d/%s/%s", guest->tid, *name == '/' ? "root" : "cwd", name);
    return launch_is_privileged(path);
}

static SyscallAction before_exec(Guest *guest, const Call *call)
{
    if (guest->pid == guest->space->pid)
        guest_check_code(guest, 0, UINT64_MAX);
    return refuse_if(guest,
                     gains_privileges(guest, call->rax == SYS_execve ? call->rdi : call->rsi),
                     "runs a setuid program, which would lose its privileges if it were traced");
}

// Translated calls and returns would not match a shadow stack.
static SyscallAction before_arch_prctl(Guest *guest, const Call *call)
{
    enum { SHADOW_STACK_ENABLE = 0x5001 };

    if (call->rdi == SHADOW_STACK_ENABLE)
        return ACTION_DENY;
    return refuse_if(guest, call->rdi == ARCH_SET_GS || call->rdi == ARCH_GET_GS,
                     "uses the gs segment, which holds the counters");
}

static SyscallAction before_filter(Guest *guest, const Call *call)
{
    bool installs =
        call->rax == SYS_prctl
            ? call->rdi == PR_SET_SECCOMP && (call->rsi == SECCOMP_MODE_STRICT || call->rdx)
            : (call->rdi == SECCOMP_SET_MODE_STRICT && !call->rsi) ||
                  (call->rdi == SECCOMP_SET_MODE_FILTER && call->rdx);

    return refuse_if(
        guest, installs,
        "installs a seccomp filter, which could kill it for the calls that counting adds");
}

static SyscallAction before_clone(Guest *guest, const Call *call)
{
    uint64_t flags = call->rax == SYS_fork ? 0 : call->rdi;

    guest->generation = guest->space->generation;
    if (call->rax == SYS_clone3 &&
        !code_pages_peek(guest->space->pages, call->rdi, &flags, sizeof flags))
        return ACTION_RUN;
    return refuse_if(guest, flags & CLONE_UNTRACED, "starts a thread that cannot be traced");
}

static SyscallAction before_ptrace(Guest *guest, G_GNUC_UNUSED const Call *call)
{
    return refuse_if(guest, true, "uses ptrace, as counting does");
}

static const Watched watches[] = {
    { SYS_mmap, before_remapping, after_remapping },
    { SYS_munmap, before_remapping, after_remapping },
    { SYS_mremap, before_remapping, after_remapping },
    { SYS_mprotect, before_remapping, after_remapping },
    { SYS_pkey_mprotect, before_remapping, after_remapping },
    { SYS_rt_sigreturn, follow, after_sigreturn },
    { SYS_setitimer, before_timer, timers_after_call },
    { SYS_timer_settime, before_timer, timers_after_call },
    { SYS_timer_delete, before_timer, timers_after_call },
    { SYS_alarm, before_timer, timers_after_call },
    { SYS_rseq, deny, NULL },
    { SYS_execve, before_exec, NULL },
    { SYS_execveat, before_exec, NULL },
    { SYS_arch_prctl, before_arch_prctl, NULL },
    { SYS_prctl, before_filter, NULL },
    { SYS_seccomp, before_filter, NULL },
    { SYS_setuid, before_setuid, NULL },
    { SYS_setreuid, before_setuid, NULL },
    { SYS_setresuid, before_setuid, NULL },
    { SYS_fork, before_clone, NULL },
    { SYS_clone, before_clone, NULL },
    { SYS_clone3, before_clone, NULL },
    { SYS_ptrace, before_ptrace, NULL },
};

void syscall_watch_all(CountCode *code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(watches); i++)
        count_code_watch_syscall(code, watches[i].number);
}

// NULL for a number that only resembles a watched one in its low bits.
static const Watched *find_watch(const Call *call)
{
    for (size_t i = 0; i < G_N_ELEMENTS(watches); i++)
        if (watches[i].number == call->rax)
            return &watches[i];
    return NULL;
}

void syscall_before(Guest *guest, uint32_t exit)
{
    guest->call = guest->regs;
    guest->call.rax &= UINT32_MAX; // as the kernel reads it

    const Watched *watch = find_watch(&guest->call);
    SyscallAction action = watch ? watch->before(guest, &guest->call) : ACTION_RUN;

    if (action == ACTION_DENY) {
        uint64_t next_addr = count_code_exit(count_space_code(guest->space), exit)->target;

        harvest_exit(guest->space, exit, 1);
        guest->regs.rax = (uint64_t)-ENOSYS;
        guest->regs.rip = guest->regs.rcx = next_addr;
        guest_enter(guest, false);
        return;
    }
    guest->regs.rip = count_code_exit(count_space_code(guest->space), exit)->syscall_addr;
    guest->awaits = action == ACTION_FOLLOW ? AWAIT_SYSCALL_ENTRY : AWAIT_ANY;
    guest_write_registers(guest);
}

void syscall_after(Guest *guest)
{
    find_watch(&guest->call)->after(guest, &guest->call);
    if (guest->awaits == AWAIT_SYSCALL_EXIT)
        guest->awaits = AWAIT_ANY;
}
