#include "support/scene.h"

// The divide holds all the time; the nop is never sampled or run.
static Scene *scene_with(const Experiment *experiments, size_t count)
{
    Scene *scene = scene_new("div rcx; add rax, rbx; jmp 0; nop");

    for (int i = 0; i < 200; i++)
        scene_run(scene, 0, 2, NULL);
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    for (size_t i = 0; i < count; i++)
        profile_add_experiment(scene->profile, experiments[i]);
    return scene;
}

static void test_the_best_variant_gives_the_saving(void)
{
    const Experiment tried[] = { { .remedy = REMEDY_FREE, .high = 0.01 },
                                 { .remedy = REMEDY_CHEAP, .low = 0.4, .high = 0.5 },
                                 { .remedy = REMEDY_CHAIN_CUT, .problem = PROBLEM_CRASHED } };
    g_autoptr(Scene) scene = scene_with(tried, G_N_ELEMENTS(tried));
    const Finding *finding = scene_report(scene, &(ReportOptions){ 0 })->findings->pdata[0];

    g_assert_cmpint(finding->evidence, ==, EVIDENCE_MEASURED);
    g_assert_cmpstr(finding->verdict, ==,
                    "With this instruction made cheap, the run would take 40% to 50% less CPU "
                    "time; with this one-cycle instruction made free, at most 1.0%.");
    g_assert_false(finding->acquitted);
    g_assert_nonnull(finding->advice);
}

static void test_an_acquittal_withdraws_the_advice(void)
{
    g_autoptr(Scene) scene = scene_with(&(Experiment){ .remedy = REMEDY_FREE, .high = 0.02 }, 1);
    const Finding *finding = scene_report(scene, &(ReportOptions){ 0 })->findings->pdata[0];

    g_assert_true(finding->acquitted);
    g_assert_true(g_str_has_prefix(finding->verdict, "Not worth fixing."));
    g_assert_null(finding->advice);
}

static void test_no_result_gives_the_reason_and_keeps_the_advice(void)
{
    g_autoptr(Scene) scene = scene_with(&(Experiment){ .problem = PROBLEM_CRASHED }, 1);
    const Finding *finding = scene_report(scene, &(ReportOptions){ 0 })->findings->pdata[0];

    g_assert_null(finding->saving);
    g_assert_cmpint(finding->evidence, ==, EVIDENCE_TRACED);
    g_assert_cmpstr(finding->verdict, ==, "The replay crashed.");
    g_assert_nonnull(finding->advice);
}

static void test_a_noisy_variant_prevents_an_acquittal(void)
{
    const Experiment tried[] = { { .remedy = REMEDY_FREE, .problem = PROBLEM_NOISY, .high = 0.6 },
                                 { .remedy = REMEDY_CHEAP, .high = 0.01 } };
    g_autoptr(Scene) scene = scene_with(tried, G_N_ELEMENTS(tried));
    const Finding *finding = scene_report(scene, &(ReportOptions){ 0 })->findings->pdata[0];

    g_assert_null(finding->saving);
    g_assert_cmpstr(finding->verdict, ==, experiment_problem_sentence(PROBLEM_NOISY));
    g_assert_nonnull(finding->advice);
}

static void test_a_requested_place_has_one_finding_even_without_blame(void)
{
    const Experiment tried[] = { { 3, "f+9", .remedy = REMEDY_FREE },
                                 { 3, "f+9", .remedy = REMEDY_CHEAP } };
    g_autoptr(Scene) scene = scene_with(tried, G_N_ELEMENTS(tried));
    const GPtrArray *findings = scene_report(scene, &(ReportOptions){ 0 })->findings;
    const Finding *last = findings->pdata[findings->len - 1];

    g_assert_cmpuint(finding_culprit(last), ==, 3);
    g_assert_cmpuint(last->experiments->len, ==, 2);
    g_assert_true(last->requested && last->acquitted && last->share == 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/saving/the-best-variant-gives-the-saving",
                    test_the_best_variant_gives_the_saving);
    g_test_add_func("/saving/an-acquittal-withdraws-the-advice",
                    test_an_acquittal_withdraws_the_advice);
    g_test_add_func("/saving/no-result-gives-the-reason-and-keeps-the-advice",
                    test_no_result_gives_the_reason_and_keeps_the_advice);
    g_test_add_func("/saving/a-requested-place-has-one-finding-even-without-blame",
                    test_a_requested_place_has_one_finding_even_without_blame);
    g_test_add_func("/saving/a-noisy-variant-prevents-an-acquittal",
                    test_a_noisy_variant_prevents_an_acquittal);
    return g_test_run();
}
