#include "perf/names.h"
#include "profile/event_kind.h"

static void assert_all_are(EventKind kind, const char *const *names)
{
    for (; *names; names++)
        if (event_kind_of(*names) != kind)
            g_test_fail_printf("%s is of kind %d, not %d", *names, event_kind_of(*names), kind);
}
#define ASSERT_ALL_ARE(kind, ...) assert_all_are(kind, (const char *[]){ __VA_ARGS__, NULL })

static void test_names_of_time_and_misses_are_known(void)
{
    ASSERT_ALL_ARE(EVENT_TIME, "cycles", "cycles:ppp", "cpu_atom/cycles/u", "cpu-clock:u",
                   "task-clock", "ref-cycles", "CPU_CLK_UNHALTED.THREAD", "ibs_op//", "CPU Time");
    ASSERT_ALL_ARE(EVENT_CACHE_MISS, "cache-misses:pp", "L1-dcache-load-misses", "LLC-store-misses",
                   "mem_load_retired.l3_miss", "LLC_MISSES");
    ASSERT_ALL_ARE(EVENT_TLB_MISS, "dTLB-load-misses", "mem_inst_retired.stlb_miss_loads");
    ASSERT_ALL_ARE(EVENT_BRANCH_MISS, "branch-misses", "branch-load-misses",
                   "br_misp_retired.all_branches", "ex_ret_brn_misp");
    ASSERT_ALL_ARE(EVENT_PAGE_FAULT, "page-faults", "faults:u", "major-faults");
}

static void test_lookalikes_are_not_taken_for_them(void)
{
    ASSERT_ALL_ARE(EVENT_OTHER, "instructions", "cache-references", "branches", "dummy:u", "r1a2",
                   "stalled-cycles-backend", "cycle_activity.cycles_l3_miss", "alignment-faults",
                   "L1-icache-load-misses", "iTLB-load-misses", "arith.divider_cycles",
                   "l1d_pend_miss.pending_cycles", "sched:sched_switch", "", "\xff");
}

static void test_twins_differ_only_in_their_kind_of_core(void)
{
    g_assert_true(event_names_are_twins("cpu_core/cycles:ppp/", "cpu_atom/cycles:ppp/"));
    g_assert_false(event_names_are_twins("cpu_core/cycles/", "cpu_atom/instructions/"));
    g_assert_false(event_names_are_twins("cycles:u", "cycles:k"));
    g_assert_false(event_names_are_twins("cpu_core/cycles/", NULL));
}

static void assert_named(uint32_t type, uint64_t config, const char *expected)
{
    g_autofree char *name =
        perf_attr_name(&(struct perf_event_attr){ .type = type, .config = config });

    g_assert_cmpstr(name, ==, expected);
}

static void test_attributes_get_the_names_that_perf_gives(void)
{
    assert_named(PERF_TYPE_SOFTWARE, 0, "cpu-clock");
    assert_named(PERF_TYPE_HARDWARE, UINT64_C(7) << 32 | 5, "branch-misses");
    assert_named(PERF_TYPE_HW_CACHE, 0x10003, "dTLB-load-misses");
    assert_named(PERF_TYPE_HW_CACHE, 0x102, "LLC-stores");
    assert_named(PERF_TYPE_RAW, 0x1a2, "r1a2");
    assert_named(PERF_TYPE_HARDWARE, 99, "0/config=0x63/");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/event-kind/known", test_names_of_time_and_misses_are_known);
    g_test_add_func("/event-kind/lookalikes", test_lookalikes_are_not_taken_for_them);
    g_test_add_func("/event-kind/twins", test_twins_differ_only_in_their_kind_of_core);
    g_test_add_func("/event-kind/attributes", test_attributes_get_the_names_that_perf_gives);
    return g_test_run();
}
