#include "report/work.h"

#include "arch/x86/count/effects.h"

static const struct {
    const char *id, *title;
} names[WORK_SHOWN] = {
    [WORK_INSTRUCTIONS] = { "executions", "instructions" },
    [WORK_LOADS] = { "loads", "loads" },
    [WORK_STORES] = { "stores", "stores" },
    [WORK_BRANCHES] = { "branches", "branches" },
    [WORK_TAKEN] = { "taken_branches", "taken" },
    [WORK_FAULTS] = { "page_faults", "faults" },
    [WORK_SYSCALLS] = { "system_calls", "syscalls" },
};

Work work_of_count(const Profile *profile, const Count *count)
{
    const Site *site = profile_site(profile, count->site);
    Effects effects = effects_of(site->bytes, site->length);
    uint64_t executions = count->executions;

    return (Work){ {
        [WORK_INSTRUCTIONS] = executions,
        [WORK_LOADS] = executions * effects.loads,
        [WORK_STORES] = executions * effects.stores,
        [WORK_BRANCHES] = executions * effects.branch,
        [WORK_TAKEN] = count->taken * effects.branch,
        [WORK_FAULTS] = count->faults,
        [WORK_SYSCALLS] = executions * effects.syscall,
        [WORK_CONDITIONALS] = executions * effects.conditional,
        [WORK_UPDATES] = effects.loads && effects.stores ? executions : 0,
        [WORK_BULK] = executions * effects.bulk,
        [WORK_STORE_FAULTS] = effects.stores ? count->faults : 0,
    } };
}

void work_add(Work *sum, const Work *more)
{
    for (WorkKind kind = 0; kind < WORK_COUNT; kind++)
        sum->of[kind] += more->of[kind];
}

const char *work_id(WorkKind kind)
{
    return names[kind].id;
}

const char *work_title(WorkKind kind)
{
    return names[kind].title;
}
