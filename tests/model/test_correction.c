#include "model/correction.h"

// The outcome of a load that waited for the TLB, after the samples asked for eight times the wait.
static Outcome lengthened(float tlb_cycles)
{
    Machine machine = { .l1_cycles = 4, .l2_cycles = 14, .page_walk_cycles = 40 };
    Outcome outcome = { .miss_cycles = tlb_cycles,
                        .miss_cause = CAUSE_TLB_MISS,
                        .longest_miss_cycles = 1000 };

    corrections_apply(&(Correction){ .miss_doublings = 3 }, &machine, 0, &(Step){ 0 }, &outcome, 1);
    g_assert_cmpfloat(outcome.miss_cycles, ==, 8 * tlb_cycles);
    return outcome;
}

static void test_only_a_page_walk_can_grow_into_a_long_tlb_miss(void)
{
    g_assert_cmpint(lengthened(40).miss_cause, ==, CAUSE_TLB_MISS);
    g_assert_cmpint(lengthened(7).miss_cause, ==, CAUSE_CACHE_MISS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/correction/tlb", test_only_a_page_walk_can_grow_into_a_long_tlb_miss);
    return g_test_run();
}
