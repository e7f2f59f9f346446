// Explains time that the kernel spent on an instruction's behalf.
#include "analysis/explain/explanation.h"

#include <seccomp.h>

enum { LOOK_BACK = 8 };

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
    g_autofree char *name = is_64_bit && (uint64_t)number <= INT_MAX
                                ? seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, (int)number)
                                : NULL;

    if (name)
        explanation_say(explanation, "This is the kernel's CPU time for %s().", name);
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
