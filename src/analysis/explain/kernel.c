// Explains time that the kernel spent on an instruction's behalf.
#include "analysis/explain/explanation.h"

enum { LOOK_BACK = 8 };

// The x86-64 numbers of the calls that programs spend time in.
static const char *const syscall_names[] = {
    [0] = "read",
    [1] = "write",
    [2] = "open",
    [3] = "close",
    [4] = "stat",
    [5] = "fstat",
    [7] = "poll",
    [8] = "lseek",
    [9] = "mmap",
    [10] = "mprotect",
    [11] = "munmap",
    [12] = "brk",
    [13] = "rt_sigaction",
    [14] = "rt_sigprocmask",
    [16] = "ioctl",
    [17] = "pread64",
    [18] = "pwrite64",
    [19] = "readv",
    [20] = "writev",
    [21] = "access",
    [24] = "sched_yield",
    [25] = "mremap",
    [28] = "madvise",
    [39] = "getpid",
    [40] = "sendfile",
    [42] = "connect",
    [44] = "sendto",
    [45] = "recvfrom",
    [46] = "sendmsg",
    [47] = "recvmsg",
    [56] = "clone",
    [58] = "vfork",
    [59] = "execve",
    [60] = "exit",
    [61] = "wait4",
    [72] = "fcntl",
    [74] = "fsync",
    [75] = "fdatasync",
    [77] = "ftruncate",
    [87] = "unlink",
    [89] = "readlink",
    [110] = "getppid",
    [202] = "futex",
    [217] = "getdents64",
    [228] = "clock_gettime",
    [230] = "clock_nanosleep",
    [231] = "exit_group",
    [232] = "epoll_wait",
    [233] = "epoll_ctl",
    [257] = "openat",
    [262] = "newfstatat",
    [270] = "pselect6",
    [273] = "set_robust_list",
    [281] = "epoll_pwait",
    [288] = "accept4",
    [318] = "getrandom",
    [326] = "copy_file_range",
    [332] = "statx",
    [426] = "io_uring_enter",
    [435] = "clone3",
};

// The constant that straight-line code just before the call gives as its number, or -1.
static int64_t number_in_code(const Explanation *explanation)
{
    const Profile *profile = explanation->analysis->profile;
    SiteId site = explanation->site;

    for (int i = 0; i < LOOK_BACK && (site = profile_site_before(profile, site)) != NO_ID; i++) {
        const Insn *insn = insn_table_get(explanation->analysis->insns, site);

        if (insn->flow != FLOW_NEXT)
            break;
        if (!(insn->writes & regset_of(INSN_REG_SYSCALL)))
            continue;
        if (insn->op != OP_NONE || insn->reads || insn->loads)
            break;
        return insn->immediate;
    }
    return -1;
}

void explain_syscall(Explanation *explanation)
{
    const Vote *seen = &explanation->analysis->syscalls[explanation->site];
    const SiteFacts *facts = explanation->analysis->facts->by_site[explanation->site];
    bool unanimous = facts && seen->lead >= (double)facts->executions;
    int64_t number = unanimous ? seen->value : number_in_code(explanation);
    bool is_64_bit = explanation->insn->meaning == MEANS_SYSCALL;

    if (is_64_bit && (uint64_t)number < G_N_ELEMENTS(syscall_names) && syscall_names[number])
        explanation_say(explanation, "This is the kernel's CPU time for %s().",
                        syscall_names[number]);
    else if (number >= 0)
        explanation_say(explanation, "This is the kernel's CPU time for system call %d.",
                        (int)number);
    else
        explanation_say(explanation,
                        "This is the kernel's CPU time for the system calls made here.");
}

static bool faults_are_guessed(const Explanation *explanation)
{
    const GArray *flows = explanation->analysis->report->flows;

    for (guint i = 0; i < flows->len; i++)
        if (g_array_index(flows, Flow, i).culprit == explanation->site &&
            g_array_index(flows, Flow, i).kind == SAMPLE_KERNEL)
            return true;
    return false;
}

void explain_page_fault(Explanation *explanation)
{
    if (faults_are_guessed(explanation)) {
        explanation_say(explanation,
                        "The kernel runs at this access for far longer than interrupts would "
                        "explain, so it is most likely handling page faults. `perf record "
                        "--user-regs=ip,flags` would settle it.");
        return;
    }
    explanation_say(explanation,
                    "This is the kernel's time for page faults: the instruction is the first to "
                    "%s a page, which must then be found and filled.",
                    explanation->insn->stores ? "write" : "touch");
}
