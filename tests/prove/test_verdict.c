// Each row of the decision table, for an instruction with 30% of the blame.
#include "analysis/explain/verdict.h"

static void test_the_first_row_that_applies_decides(void)
{
    const struct {
        double low, high;
        bool partial, real_fix;
        Verdict expected;
    } cases[] = {
        { 0.20, 0.25, false, false, { PROBLEM_NONE, false, false } },
        { 0.00, 0.02, false, false, { PROBLEM_NONE, true, false } },
        { 0.02, 0.40, false, false, { PROBLEM_NOISY, false, false } },
        { 0.00, 0.02, true, true, { PROBLEM_PARTIAL, true, true } },
        { 0.06, 0.08, true, true, { PROBLEM_NONE, false, false } },
        { 0.06, 0.08, true, false, { PROBLEM_PARTIAL, true, false } },
        { 0.04, 0.20, true, false, { PROBLEM_PARTIAL, false, false } },
        { 0.08, 0.20, true, false, { PROBLEM_NONE, false, false } },
        { 0.12, 0.20, true, false, { PROBLEM_NONE, false, false } },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Verdict verdict = verdict_of((VerdictFacts){ cases[i].low, cases[i].high, 0.3, 0.05,
                                                     cases[i].partial, cases[i].real_fix });

        g_assert_cmpint(verdict.problem, ==, cases[i].expected.problem);
        g_assert_cmpint(verdict.is_final, ==, cases[i].expected.is_final);
        g_assert_cmpint(verdict.drops_range, ==, cases[i].expected.drops_range);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/verdict/the-first-row-that-applies-decides",
                    test_the_first_row_that_applies_decides);
    return g_test_run();
}
