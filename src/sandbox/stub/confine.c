// Gives up every right that running the target's code does not need.
#include "sandbox/stub/stub.h"

#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <asm/prctl.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define LOAD_UPPER_HALF(field) \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + 4)
#define SKIP_IF(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0)
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define TRAP BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
#define KILL BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

#define REQUIRE(field, value) LOAD(field), SKIP_IF(value, 1), KILL
#define ALLOW_CALL(number) LOAD(nr), SKIP_UNLESS(number, 1), ALLOW
#define ALLOW_CALL_WITH(number, argument, value) \
    LOAD(nr), SKIP_UNLESS(number, 3), LOAD(args[argument]), SKIP_UNLESS(value, 1), ALLOW

static const struct sock_filter filter[] = {
    REQUIRE(arch, AUDIT_ARCH_X86_64),
    ALLOW_CALL_WITH(SYS_read, 0, STUB_FD_SOCKET),
    ALLOW_CALL_WITH(SYS_write, 0, STUB_FD_SOCKET),
    ALLOW_CALL(SYS_rt_sigreturn),
    ALLOW_CALL(SYS_munmap),
    ALLOW_CALL(SYS_exit_group),
    ALLOW_CALL_WITH(SYS_arch_prctl, 0, ARCH_SET_FS),
    ALLOW_CALL_WITH(SYS_arch_prctl, 0, ARCH_SET_GS),
    // All that is left is to map the pool, and never as code.
    REQUIRE(nr, SYS_mmap),
    REQUIRE(args[3], MAP_SHARED | MAP_FIXED | MAP_POPULATE),
    REQUIRE(args[4], STUB_FD_POOL),
    ALLOW_CALL_WITH(SYS_mmap, 2, PROT_READ),
    ALLOW_CALL_WITH(SYS_mmap, 2, PROT_READ | PROT_WRITE),
    KILL,
};

static void install(const struct sock_filter *rules, unsigned short count)
{
    struct sock_fprog program = { count, (struct sock_filter *)rules };

    // Before Linux 5.16, a filter otherwise turns off speculative store bypass and indirect branch
    // prediction across hyperthreads, which would make replays slower than the program.
    STUB_MUST(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}

// A replay runs the target's own system call instructions. Each raises SIGSYS instead, as there
// is only one such instruction in the stub that can do anything but return from a signal.
static void filter_replay_calls(void)
{
    uint64_t call_end = (uint64_t)stub_syscall_end;
    const struct sock_filter rules[] = {
        LOAD(arch),
        SKIP_IF(AUDIT_ARCH_X86_64, 1),
        TRAP,
        ALLOW_CALL(SYS_rt_sigreturn),
        LOAD(instruction_pointer),
        SKIP_UNLESS((uint32_t)call_end, 2),
        LOAD_UPPER_HALF(instruction_pointer),
        SKIP_IF((uint32_t)(call_end >> 32), 1),
        TRAP,
        ALLOW_CALL(SYS_clock_gettime),
        ALLOW_CALL(SYS_setitimer),
        ALLOW_CALL(SYS_mprotect),
        ALLOW_CALL(SYS_exit_group),
        ALLOW_CALL_WITH(SYS_read, 0, STUB_FD_SOCKET),
        ALLOW_CALL_WITH(SYS_write, 0, STUB_FD_SOCKET),
        ALLOW_CALL_WITH(SYS_arch_prctl, 0, ARCH_SET_FS),
        ALLOW_CALL_WITH(SYS_arch_prctl, 0, ARCH_SET_GS),
        ALLOW_CALL_WITH(SYS_madvise, 2, MADV_HUGEPAGE),
        ALLOW_CALL_WITH(SYS_madvise, 2, MADV_NOHUGEPAGE),
        ALLOW_CALL_WITH(SYS_mmap, 3, STUB_REPLAY_MAP_FLAGS),
        KILL,
    };

    install(rules, sizeof rules / sizeof *rules);
}

// Only root can trace another user, and only root can or need drop its groups.
static void become_the_target_user(uint32_t uid, uint32_t gid)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

    if (STUB_MUST(SYS_geteuid) == 0) {
        // A user namespace may forbid setgroups, which matters only if the user changes.
        if (uid == 0)
            STUB_TRY(SYS_setgroups, 0);
        else
            STUB_MUST(SYS_setgroups, 0);
        STUB_MUST(SYS_setresgid, gid, gid, gid);
        STUB_MUST(SYS_setresuid, uid, uid, uid);
    }
    STUB_MUST(SYS_capset, &header, none);
}

void stub_confine(void)
{
    struct rlimit no_core = { 0, 0 };

    become_the_target_user(STUB_SHARED->uid, STUB_SHARED->gid);
    // A change of user resets these two. If unskid has died already, the socket will say so.
    STUB_MUST(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    STUB_MUST(SYS_prctl, PR_SET_DUMPABLE, 0);
    STUB_MUST(SYS_setrlimit, RLIMIT_CORE, &no_core);
    STUB_MUST(SYS_chdir, "/");
    STUB_MUST(SYS_prctl, PR_SET_NAME, "unskid-sandbox");
    STUB_MUST(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
    if (STUB_SHARED->replays)
        filter_replay_calls();
    else
        install(filter, sizeof filter / sizeof *filter);
}
