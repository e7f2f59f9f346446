// What a variant's readings may and may not conclude about an instruction that holds all the time.
#include "prove/series.h"
#include "support/scene.h"

// The result of one reading with that gain, and so many snapshots that were too tight for one.
static Experiment result_of(Remedy remedy, double gain, unsigned too_tight)
{
    g_autoptr(Scene) scene = scene_new("div rcx; add rax, rbx; jmp 0");

    for (int i = 0; i < 200; i++)
        scene_run(scene, 0, 2, NULL);
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    g_autoptr(Routines) routines = routines_new(scene->profile);
    g_autoptr(Loops) loops = loops_find(scene->profile, routines);
    g_autoptr(Candidate) candidate =
        candidate_new(scene_report(scene, &(ReportOptions){ 0 }), loops, 0, NULL);
    Series *series = series_new(candidate, &remedy);

    g_array_append_vals(series->readings, &(Reading){ gain, 0, gain, .scope = 1 }, 1);
    series->too_tight = too_tight;
    Experiment result = series_result(series);

    series_free(series);
    return result;
}

static const Remedy whole = { .kind = VARIANT_CHEAP };
static const Remedy partial = { .kind = VARIANT_CHEAP, .partial = true };
static const Remedy huge_pages = { .method = METHOD_HUGE_PAGES, .partial = true, .real_fix = true };

static void test_only_a_whole_variant_can_acquit(void)
{
    g_assert_false(result_of(whole, 0.01, 0).problem);
    g_assert_true(result_of(partial, 0.01, 0).problem);
    g_assert_true(result_of(huge_pages, 0.01, 0).problem);
    g_assert_cmpfloat(result_of(partial, 0.01, 0).high, ==, 0);
}

static void test_a_modest_partial_gain_is_withheld_but_not_forgotten(void)
{
    Experiment modest = result_of(partial, 0.1, 0);

    g_assert_true(modest.problem);
    g_assert_cmpfloat(modest.high, >=, 0.1);
    g_assert_false(result_of(partial, 0.5, 0).problem);
    g_assert_false(result_of(huge_pages, 0.1, 0).problem);
}

static void test_a_tight_loop_outweighs_as_many_readings(void)
{
    Experiment tight = result_of(whole, 0, 1);

    g_assert_cmpint(tight.problem, ==, PROBLEM_TOO_TIGHT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/series/only-a-whole-variant-can-acquit",
                    test_only_a_whole_variant_can_acquit);
    g_test_add_func("/series/a-modest-partial-gain-is-withheld-but-not-forgotten",
                    test_a_modest_partial_gain_is_withheld_but_not_forgotten);
    g_test_add_func("/series/a-tight-loop-outweighs-as-many-readings",
                    test_a_tight_loop_outweighs_as_many_readings);
    return g_test_run();
}
