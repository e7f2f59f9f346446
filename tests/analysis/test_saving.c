#include "report/hotspot.h"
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

enum { DIVIDE, LOAD, MULTIPLY, JUMP = 4, OUTSIDE };

// Nearly all the samples are behind the divide. The last instruction is outside its loop.
static Scene *loop_with(const Experiment *experiments, size_t count)
{
    Scene *scene = scene_new("div rcx; mov rsi, [rdi]; imul r8, r8; nop; jmp 0; mov rsi, [rdi]");
    Site *jump = &g_array_index(scene->profile->sites, Site, JUMP);
    uint64_t back = profile_site(scene->profile, DIVIDE)->elf_addr - jump->elf_addr - jump->length;

    memcpy(jump->bytes + 1, &back, jump->length - 1u);
    for (int i = 0; i < 200; i++)
        scene_run(scene, DIVIDE, JUMP, &(uint64_t){ 0x5000 });
    scene_sample(scene, LOAD, SAMPLE_SKIDDED, 1000);
    for (size_t i = 0; i < count; i++)
        profile_add_experiment(scene->profile, experiments[i]);
    return scene;
}

static void assert_shares_add_up(const Report *report)
{
    double of_findings = 0, of_instructions = 0, of_hotspots = 0;

    for (guint i = 0; i < report->findings->len; i++) {
        const Finding *finding = report->findings->pdata[i];
        const Blamed *blamed = report_blamed(report, finding_culprit(finding));

        of_findings += finding->share;
        g_assert_true(!blamed ||
                      (blamed->finding == i && blamed->site == finding_culprit(finding)));
    }
    for (guint i = 0; i < report->instructions->len; i++)
        of_instructions += g_array_index(report->instructions, Blamed, i).share;
    for (guint i = 0; i < report->hotspots->len; i++)
        of_hotspots += ((const Hotspot *)report->hotspots->pdata[i])->share;
    g_assert_cmpfloat_with_epsilon(of_findings + report->unattributed_share, 1, 1e-9);
    g_assert_cmpfloat_with_epsilon(of_instructions, of_findings, 1e-9);
    g_assert_cmpfloat_with_epsilon(of_hotspots, of_findings, 1e-9);
}

static void test_an_acquitted_instruction_gives_its_blame_to_the_one_that_saves(void)
{
    const Experiment tried[] = { { DIVIDE, .remedy = REMEDY_CHEAP, .high = 0.01 },
                                 { LOAD, .remedy = REMEDY_PREFETCHED, .low = 0.25, .high = 0.35 } };
    g_autoptr(Scene) scene = loop_with(tried, G_N_ELEMENTS(tried));
    const Report *report = scene_report(scene, &(ReportOptions){ 0 });
    const Finding *first = report->findings->pdata[0], *second = report->findings->pdata[1];

    g_assert_cmpuint(finding_culprit(first), ==, LOAD);
    g_assert_cmpint(first->cause, ==, CAUSE_CACHE_MISS);
    g_assert_cmpfloat_with_epsilon(first->share, 0.25, 1e-9);
    g_assert_nonnull(first->advice);
    g_assert_true(second->acquitted && second->share <= 0.75 + 1e-9);
    assert_shares_add_up(report);
}

static void test_blame_stays_in_its_loop(void)
{
    const Experiment tried[] = { { DIVIDE, .remedy = REMEDY_CHEAP, .high = 0.01 },
                                 { OUTSIDE, .remedy = REMEDY_PREFETCHED, .low = 0.2,
                                   .high = 0.3 } };
    g_autoptr(Scene) scene = loop_with(tried, G_N_ELEMENTS(tried));
    const Report *report = scene_report(scene, &(ReportOptions){ 0 });
    const Finding *first = report->findings->pdata[0];

    g_assert_true(finding_culprit(first) == OUTSIDE && first->share == 0);
    assert_shares_add_up(report);
}

static void test_confirmed_findings_come_in_the_order_of_their_savings(void)
{
    const Experiment tried[] = { { DIVIDE, .remedy = REMEDY_CHEAP, .low = 0.1, .high = 0.2 },
                                 { LOAD, .remedy = REMEDY_LOAD_HITS, .low = 0.2, .high = 0.3 },
                                 { MULTIPLY, .remedy = REMEDY_CHEAP, .low = 0.3, .high = 0.4 } };
    g_autoptr(Scene) scene = loop_with(tried, G_N_ELEMENTS(tried));
    const Report *report = scene_report(scene, &(ReportOptions){ 0 });

    for (guint i = 0; i < G_N_ELEMENTS(tried); i++)
        g_assert_cmpuint(finding_culprit(report->findings->pdata[i]), ==, MULTIPLY - i);
    assert_shares_add_up(report);
}

// The multiply saves more than the divide, and so goes before it. But the divide's large share is
// no reason to put it before the untested load as well.
static void test_a_small_saving_does_not_inherit_a_large_place(void)
{
    const Experiment tried[] = { { DIVIDE, .remedy = REMEDY_CHEAP, .low = 0.04, .high = 0.06 },
                                 { MULTIPLY, .remedy = REMEDY_CHEAP, .low = 0.08, .high = 0.1 } };
    g_autoptr(Scene) scene = loop_with(tried, G_N_ELEMENTS(tried));

    scene_sample(scene, OUTSIDE, SAMPLE_FAULT, 500);
    const GPtrArray *findings = scene_report(scene, &(ReportOptions){ 0 })->findings;

    g_assert_cmpuint(finding_culprit(findings->pdata[0]), ==, OUTSIDE);
    g_assert_cmpuint(finding_culprit(findings->pdata[1]), ==, MULTIPLY);
    g_assert_cmpuint(finding_culprit(findings->pdata[2]), ==, DIVIDE);
}

static void test_blame_decides_between_ranges_that_overlap(void)
{
    const Experiment tried[] = { { DIVIDE, .remedy = REMEDY_CHEAP, .low = 0.1, .high = 0.3 },
                                 { MULTIPLY, .remedy = REMEDY_CHEAP, .low = 0.15, .high = 0.35 } };
    g_autoptr(Scene) scene = loop_with(tried, G_N_ELEMENTS(tried));

    g_assert_cmpuint(
        finding_culprit(scene_report(scene, &(ReportOptions){ 0 })->findings->pdata[0]), ==,
        DIVIDE);
}

static void test_a_saving_is_also_given_as_a_part_of_its_loop(void)
{
    g_autoptr(Scene) scene = scene_with(
        &(Experiment){ .remedy = REMEDY_CHEAP, .low = 0.1, .high = 0.2, .loop_share = 0.5 }, 1);
    const Finding *finding = scene_report(scene, &(ReportOptions){ 0 })->findings->pdata[0];

    g_assert_nonnull(strstr(finding->verdict, "10% to 20% less CPU time (20% to 40% of the time"));
}

static void test_a_tight_loop_leaves_any_saving_possible(void)
{
    const Experiment tried[] = { { .remedy = REMEDY_FREE, .problem = PROBLEM_TOO_TIGHT },
                                 { .remedy = REMEDY_CHEAP, .high = 0.01 } };
    g_autoptr(Scene) scene = scene_with(tried, G_N_ELEMENTS(tried));
    const Finding *finding = scene_report(scene, &(ReportOptions){ 0 })->findings->pdata[0];

    g_assert_true(!finding->saving && !finding->acquitted);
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
    g_test_add_func("/saving/an-acquitted-instruction-gives-its-blame-to-the-one-that-saves",
                    test_an_acquitted_instruction_gives_its_blame_to_the_one_that_saves);
    g_test_add_func("/saving/blame-stays-in-its-loop", test_blame_stays_in_its_loop);
    g_test_add_func("/saving/confirmed-findings-come-in-the-order-of-their-savings",
                    test_confirmed_findings_come_in_the_order_of_their_savings);
    g_test_add_func("/saving/a-saving-is-also-given-as-a-part-of-its-loop",
                    test_a_saving_is_also_given_as_a_part_of_its_loop);
    g_test_add_func("/saving/a-tight-loop-leaves-any-saving-possible",
                    test_a_tight_loop_leaves_any_saving_possible);
    g_test_add_func("/saving/overlapping-ranges", test_blame_decides_between_ranges_that_overlap);
    g_test_add_func("/saving/inherited-place", test_a_small_saving_does_not_inherit_a_large_place);
    return g_test_run();
}
