#include "analysis/analyse.h"
#include "analysis/diff/diff.h"
#include "support/code.h"

#include <math.h>

enum { RUNS = 8 };

// One function, whose samples in each run are given.
static Profile *profile_of(const unsigned *samples, unsigned runs)
{
    Profile *profile = profile_new(ORIGIN_RECORDING);
    SiteId after_lock = code_add(profile, "f0ff00 ffc1 c3") + 1;

    profile_add_event(profile, "cpu-clock", EVENT_TIME);
    for (unsigned run = 0; run < runs; run++) {
        ThreadId thread = profile_add_thread(profile, (Thread){ 1, (int32_t)run, NULL });

        profile_add_samples(profile, (Sample){ 0, thread, after_lock, NO_ID, SAMPLE_SKIDDED },
                            samples[run], 1000.0 * samples[run]);
        if (runs > 1)
            g_array_append_vals(profile->repeats, &(Repeat){ .thread_count = run + 1 }, 1);
    }
    return profile;
}

// Checks that the one line agrees with the total.
static bool is_real(const unsigned *old_samples, unsigned old_runs, const unsigned *new_samples,
                    unsigned new_runs)
{
    g_autoptr(Profile) old_profile = profile_of(old_samples, old_runs);
    g_autoptr(Profile) new_profile = profile_of(new_samples, new_runs);
    g_autoptr(Report) old = analyse_profile(old_profile, &(ReportOptions){ 0 }, NULL);
    g_autoptr(Report) new = analyse_profile(new_profile, &(ReportOptions){ 0 }, NULL);
    g_autoptr(Diff) diff = diff_new(old, new, NULL);

    g_assert_cmpint(diff_is_noise(diff->total), ==,
                    diff_is_noise(g_array_index(diff->places, PlaceChange, 0).change));
    return !diff_is_noise(diff->total);
}

static const unsigned steady[RUNS] = { 200, 201, 199, 200, 202, 198, 200, 200 };
static const unsigned slower[RUNS] = { 220, 221, 219, 220, 222, 218, 220, 220 };
static const unsigned erratic[RUNS] = { 150, 290, 180, 260, 220, 170, 300, 190 }; // 220 on average

static void test_a_change_is_judged_by_the_spread_between_runs(void)
{
    g_assert_true(is_real(steady, RUNS, slower, RUNS));
    g_assert_false(is_real(steady, RUNS, erratic, RUNS));
}

static void test_runs_are_compared_whatever_their_number(void)
{
    g_assert_false(is_real(steady, RUNS, steady, 3));
    g_assert_true(is_real(steady, 1, slower, RUNS));
    g_assert_false(is_real((unsigned[]){ 300 }, 1, erratic, RUNS));
}

// A busy machine slows most of the runs of one recording, and adds 25% to their mean.
static void test_with_many_runs_only_the_fastest_count(void)
{
    unsigned quiet[20], disturbed[20], regressed[20];

    for (unsigned run = 0; run < G_N_ELEMENTS(quiet); run++) {
        quiet[run] = steady[run % RUNS];
        disturbed[run] = quiet[run] + (run % 3 ? 77 : 0);
        regressed[run] = slower[run % RUNS];
    }
    g_assert_false(is_real(quiet, 20, disturbed, 20));
    g_assert_true(is_real(disturbed, 20, regressed, 20));
    g_assert_true(is_real(quiet, 12, regressed, 20));
}

static void test_runs_with_few_samples_are_all_used(void)
{
    g_autoptr(Profile) profile =
        profile_of((unsigned[12]){ 3, 2, 3, 3, 2, 3, 3, 2, 3, 3, 2, 3 }, 12);
    g_autoptr(Report) report = analyse_profile(profile, &(ReportOptions){ 0 }, NULL);
    g_autoptr(Diff) diff = diff_new(report, report, NULL);

    g_assert_cmpuint(diff->used_runs[SIDE_OLD], ==, 12);
}

// The same samples go to row 0 in the old report, and to both rows in the new.
static Change *compare_credits(unsigned new_samples, double share_of_row_1)
{
    g_autoptr(Profile) old_profile = profile_of((unsigned[]){ 5000 }, 1);
    g_autoptr(Profile) new_profile = profile_of(&new_samples, 1);
    g_autoptr(Report) old = analyse_profile(old_profile, &(ReportOptions){ 0 }, NULL);
    g_autoptr(Report) new = analyse_profile(new_profile, &(ReportOptions){ 0 }, NULL);
    g_autoptr(Noise) noise = noise_new((const Report *[]){ old, new }, WEIGHT_NS);
    g_autoptr(GArray) before = g_array_new(false, false, sizeof(Credit));
    g_autoptr(GArray) after = g_array_new(false, false, sizeof(Credit));

    g_array_append_vals(before, &(Credit){ 1, 0, 1 }, 1);
    g_array_append_vals(after, (Credit[]){ { 1, 0, 1 - share_of_row_1 }, { 1, 1, share_of_row_1 } },
                        2);
    return noise_compare_rows(noise, (GArray *[]){ before, after }, 2);
}

static void test_blame_that_moves_while_the_samples_stay_is_noise(void)
{
    g_autofree Change *moved = compare_credits(5000, 0.5), *added = compare_credits(10000, 0.5);

    g_assert_true(diff_is_noise(moved[0]) && diff_is_noise(moved[1]));
    g_assert_true(diff_is_noise(added[0]));
    g_assert_false(diff_is_noise(added[1]));
}

// The expected values are from a table of Student's t.
static void test_critical_values(void)
{
    g_assert_cmpfloat_with_epsilon(noise_critical_value(0.05, INFINITY), 1.960, 0.001);
    g_assert_cmpfloat_with_epsilon(noise_critical_value(0.01, 14), 2.977, 0.01);
    g_assert_cmpfloat_with_epsilon(noise_critical_value(0.001, 4), 8.610, 0.5);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/noise/spread", test_a_change_is_judged_by_the_spread_between_runs);
    g_test_add_func("/noise/number-of-runs", test_runs_are_compared_whatever_their_number);
    g_test_add_func("/noise/fastest-runs", test_with_many_runs_only_the_fastest_count);
    g_test_add_func("/noise/few-samples", test_runs_with_few_samples_are_all_used);
    g_test_add_func("/noise/moved-blame", test_blame_that_moves_while_the_samples_stay_is_noise);
    g_test_add_func("/noise/critical-values", test_critical_values);
    return g_test_run();
}
