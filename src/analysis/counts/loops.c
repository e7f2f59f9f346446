#include "analysis/counts/loops.h"

#include "report/shares.h"

#define HOT_SHARE 0.02

enum { MOST_HOT_LOOPS = 8 };

typedef struct {
    Counted *counted;
    const Report *report;
    const Profile *profile;
} LoopTotals;

static bool loop_holds(const Loops *loops, LoopId loop, SiteId site)
{
    LoopId id = site == NO_ID ? NO_ID : loops->of_site[site];

    while (id != NO_ID && id != loop)
        id = loops_get(loops, id)->parent;
    return id == loop;
}

static void add_site(const LoopTotals *census, SiteId site)
{
    Counted *counted = census->counted;
    const Blamed *blamed = report_blamed(census->report, site);
    LoopId innermost = counted->loops->of_site[site];
    double share = blamed ? blamed->share : 0;

    counted->of_loop[innermost].own_share += share;
    for (LoopId id = innermost; id != NO_ID; id = loops_get(counted->loops, id)->parent) {
        work_add(&counted->of_loop[id].work, &counted->of_site[site]);
        counted->of_loop[id].share += share;
    }
}

static void add_own_instructions(Counted *counted, const Profile *profile)
{
    for (guint i = 0; i < profile->counts->len; i++) {
        const Count *count = &g_array_index(profile->counts, Count, i);
        LoopId id = counted->loops->of_site[count->site];

        if (id != NO_ID && count_is_in_main(count))
            counted->of_loop[id].own_instructions += count->executions;
    }
}

// Adds an edge to the entries of each loop that it comes into.
static void add_edge(Counted *counted, SiteId from, SiteId to, uint64_t times)
{
    for (LoopId id = to == NO_ID ? NO_ID : counted->loops->of_site[to];
         id != NO_ID && !loop_holds(counted->loops, id, from);
         id = loops_get(counted->loops, id)->parent)
        counted->of_loop[id].entries += times;
}

// Takes an edge from the arrivals that no direct edge explains.
static void explain(const LoopTotals *census, SiteId from, SiteId to, uint64_t times,
                    uint64_t *unexplained)
{
    if (to == NO_ID)
        return;
    add_edge(census->counted, from, to, times);
    unexplained[to] -= MIN(times, unexplained[to]);
}

// What reaches a function's first instruction in no other way is a call, from outside any loop.
static void add_entries(const LoopTotals *census, const Routine *routine, uint64_t *unexplained)
{
    const Work *of_site = census->counted->of_site;

    for (const SiteId *site = routine->sites; site < routine->sites + routine->count; site++) {
        uint64_t executions = of_site[*site].of[WORK_INSTRUCTIONS];
        uint64_t taken = of_site[*site].of[WORK_TAKEN];
        Insn insn;

        if (!executions || !profile_decode(census->profile, *site, &insn))
            continue;
        SiteId target =
            insn.flow == FLOW_CALL ? NO_ID : profile_branch_target(census->profile, *site, &insn);
        if (target != NO_ID &&
            census->counted->routines->of_site[target] == census->counted->routines->of_site[*site])
            explain(census, *site, target, taken, unexplained);
        explain(census, *site, profile_site_after(census->profile, *site),
                insn.flow == FLOW_CALL ? executions : executions - taken, unexplained);
    }
    add_edge(census->counted, NO_ID, routine->sites[0], unexplained[routine->sites[0]]);
}

// How often the loop was left by a test at its top, which starts no iteration.
static uint64_t failed_tests(const LoopTotals *census, LoopId id)
{
    const Loops *loops = census->counted->loops;
    SiteId header = loops_get(loops, id)->header, site = header;
    Insn insn = { .flow = FLOW_STOP };

    while (site != NO_ID && loops->of_site[site] == id &&
           profile_decode(census->profile, site, &insn) &&
           (insn.flow == FLOW_NEXT || insn.flow == FLOW_CALL))
        site = profile_site_after(census->profile, site);
    if (insn.flow != FLOW_CONDITIONAL)
        return 0;

    const Work *work = &census->counted->of_site[site];
    SiteId target = profile_branch_target(census->profile, site, &insn);
    SiteId next = profile_site_after(census->profile, site);
    if (target == header || next == header)
        return 0;
    if (!loop_holds(loops, id, target))
        return work->of[WORK_TAKEN];
    return loop_holds(loops, id, next) ? 0 : work->of[WORK_INSTRUCTIONS] - work->of[WORK_TAKEN];
}

static void add_iterations(const LoopTotals *census, LoopId id)
{
    Counted *counted = census->counted;
    uint64_t tests = counted->of_site[loops_get(counted->loops, id)->header].of[WORK_INSTRUCTIONS];

    counted->of_loop[id].iterations = tests - MIN(tests, failed_tests(census, id));
}

static double heat_of(const LoopTotals *census, LoopId id)
{
    const CountedLoop *loop = &census->counted->of_loop[id];

    // A cycle that is seldom closed, as by Go's retry after growing a stack, is no hot loop.
    if (loop->iterations <= loop->entries + loop->entries / 10)
        return 0;
    if (census->report->tallies->len)
        return loop->own_share;
    return (double)loop->own_instructions /
           (double)MAX(census->counted->total.of[WORK_INSTRUCTIONS], 1);
}

static int by_heat(gconstpointer a, gconstpointer b, gpointer census)
{
    return compare_shares(heat_of(census, *(const LoopId *)a), heat_of(census, *(const LoopId *)b));
}

void counted_add_loops(Counted *counted, const Report *report)
{
    LoopTotals census = { counted, report, report->profile };
    g_autofree uint64_t *unexplained = g_new(uint64_t, census.profile->sites->len);

    counted->of_loop = g_new0(CountedLoop, counted->loops->all->len);
    for (SiteId site = 0; site < census.profile->sites->len; site++) {
        unexplained[site] = counted->of_site[site].of[WORK_INSTRUCTIONS];
        if (counted->loops->of_site[site] != NO_ID)
            add_site(&census, site);
    }
    add_own_instructions(counted, census.profile);
    for (guint i = 0; i < counted->routines->all->len; i++)
        add_entries(&census, routines_get(counted->routines, i), unexplained);
    for (LoopId id = 0; id < counted->loops->all->len; id++) {
        add_iterations(&census, id);
        if (heat_of(&census, id) >= HOT_SHARE)
            g_array_append_val(counted->hot_loops, id);
    }
    g_array_sort_with_data(counted->hot_loops, by_heat, &census);
    g_array_set_size(counted->hot_loops, MIN(counted->hot_loops->len, MOST_HOT_LOOPS));
}
