#include "analysis/analyse.h"
#include "report/call_path.h"
#include "report/rollup.h"
#include "support/code.h"

enum { CALL, AFTER_CALL, CALLEE_FIRST, CALLEE_RETURN };

// Two functions: one calls the other.
static Profile *profile_with_a_call(void)
{
    Profile *profile = profile_new(ORIGIN_RECORDING);

    code_add(profile, "ff10 c3");
    code_add(profile, "ffc0 c3");
    return profile;
}

static GArray *calls_of(Profile *profile, SiteId landed, SiteId caller, SiteId culprit)
{
    Tally tally = { .sample = { .site = landed,
                                .stack = profile_add_stack(profile, (Stack){ caller, NO_ID }) } };
    g_autoptr(CallPaths) paths = call_paths_new(profile);
    CallPath path = call_path_of(paths, &(Portion){ .tally = &tally, .culprit = culprit });
    GArray *calls = g_array_new(false, false, sizeof(SiteId));

    while (call_path_step_call(profile, &path))
        g_array_append_val(calls, path.level.site);
    return calls;
}

static void test_a_sample_that_skidded_into_a_call_loses_that_call(void)
{
    g_autoptr(Profile) profile = profile_with_a_call();
    g_autoptr(GArray) calls = calls_of(profile, CALLEE_FIRST, CALL, CALL);

    g_assert_cmpuint(calls->len, ==, 0);
}

static void test_a_sample_that_skidded_out_of_a_return_regains_its_call(void)
{
    g_autoptr(Profile) profile = profile_with_a_call();
    SiteId outer_call = code_add(profile, "ff10");
    g_autoptr(GArray) calls = calls_of(profile, AFTER_CALL, outer_call, CALLEE_RETURN);

    g_assert_cmpuint(calls->len, ==, 2);
    g_assert_cmpuint(g_array_index(calls, SiteId, 0), ==, CALL);
    g_assert_cmpuint(g_array_index(calls, SiteId, 1), ==, outer_call);
}

static void test_threads_share_the_blame_as_they_share_the_samples(void)
{
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    SiteId after_lock = code_add(profile, "f0ff00 ffc1 c3") + 1;

    profile_add_event(profile, "cpu-clock", EVENT_TIME);
    for (int32_t tid = 1; tid <= 2; tid++) {
        ThreadId thread = profile_add_thread(profile, (Thread){ 1, tid, NULL });

        profile_add_samples(profile, (Sample){ 0, thread, after_lock, NO_ID, SAMPLE_SKIDDED }, 100,
                            tid == 1 ? 100 : 300);
    }

    for (int precise = 0; precise < 2; precise++) {
        g_autoptr(Report) report =
            analyse_profile(profile, &(ReportOptions){ .precise = precise }, NULL);
        g_autoptr(GArray) rows = rollup_new(report, ROLLUP_THREAD, (RollupScope){ 0 });

        g_assert_cmpuint(rows->len, ==, 2);
        g_assert_cmpuint(g_array_index(rows, RollupRow, 0).key, ==, 1);
        g_assert_cmpfloat_with_epsilon(g_array_index(rows, RollupRow, 0).share, 0.75, 1e-9);
        g_assert_cmpfloat_with_epsilon(g_array_index(rows, RollupRow, 1).share, 0.25, 1e-9);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/portions/into-call", test_a_sample_that_skidded_into_a_call_loses_that_call);
    g_test_add_func("/portions/out-of-return",
                    test_a_sample_that_skidded_out_of_a_return_regains_its_call);
    g_test_add_func("/portions/threads", test_threads_share_the_blame_as_they_share_the_samples);
    return g_test_run();
}
