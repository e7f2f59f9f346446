#include "analysis/state/syscall.h"

#include <seccomp.h>

enum { LOOK_BACK = 8 }; // enough to set a call's number and its six arguments

int64_t syscall_constant_before(const Analysis *analysis, SiteId site, unsigned reg)
{
    for (int i = 0; i < LOOK_BACK && (site = profile_site_before(analysis->profile, site)) != NO_ID;
         i++) {
        const Insn *insn = insn_table_get(analysis->insns, site);

        if (insn->flow != FLOW_NEXT)
            break;
        if (!(insn->writes & regset_of(reg)))
            continue;
        if (insn->op != OP_NONE || insn->reads || insn->loads)
            break;
        return insn->immediate;
    }
    return -1;
}

int64_t syscall_number(const Analysis *analysis, SiteId site)
{
    const Vote *seen = &analysis->syscalls[site];
    const SiteFacts *facts = analysis->facts->by_site[site];
    bool unanimous = facts && seen->lead >= (double)facts->executions;

    return unanimous ? seen->value : syscall_constant_before(analysis, site, INSN_REG_SYSCALL);
}

char *syscall_name(const Analysis *analysis, SiteId site)
{
    int64_t number = syscall_number(analysis, site);
    bool is_64_bit = insn_table_get(analysis->insns, site)->meaning == MEANS_SYSCALL;

    return is_64_bit && (uint64_t)number <= INT_MAX
               ? seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, (int)number)
               : NULL;
}
