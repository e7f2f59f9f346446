// The blame rule, the choice of samples, and the shape of a report.
#include "analysis/analyse.h"
#include "base/error.h"
#include "report/ranking.h"
#include "support/code.h"
#include "support/scene.h"

enum { DATA = 0x10000000 };

static bool warns(const Report *report, const char *words)
{
    for (guint i = 0; i < report->warnings->len; i++)
        if (strstr(report->warnings->pdata[i], words))
            return true;
    return false;
}

static void set_line(Scene *scene, SiteId site, uint32_t line)
{
    Profile *profile = scene->profile;

    if (!profile->files->len)
        profile_add_file(profile, (SourceFile){ "a.c", NULL, SOURCE_READ });
    profile_site(profile, site)->frame = profile_add_frame(profile, (Frame){ "f", 0, line, NO_ID });
}

static void test_samples_that_the_model_missed_go_to_a_slow_predecessor(void)
{
    g_autoptr(Scene) scene =
        scene_new("imul rbx, rbx; imul rbx, rbx; imul rbx, rbx; imul rbx, rbx; mov eax, 9;"
                  "xor edx, edx; div ecx; inc r8; dec rsi; jnz 0");

    for (int i = 0; i < 2000; i++)
        scene_run(scene, 0, 9, NULL);
    scene_sample(scene, 7, SAMPLE_SKIDDED, 1000);
    const Finding *finding = scene_expect(scene, 6, CAUSE_DIVIDE);
    g_assert_nonnull(strstr(finding->explanation, "more time here than the model predicts"));
}

static void test_blame_and_the_rest_always_equal_the_samples(void)
{
    for (guint32 seed = 0; seed < 50; seed++) {
        g_autoptr(Scene) scene =
            scene_new("mov rax, [rbx]; add [rdi], rax; div rcx; cmp rax, rdx; jz 0; push rax;"
                      "lock inc dword ptr [rdi]; mulsd xmm0, xmm1; call rax; mfence; ret; syscall");
        GRand *random = scene->random;

        g_rand_set_seed(random, seed);
        for (guint32 i = 0; i < seed * 20; i++) {
            SiteId site = g_rand_int(random) % 12;

            scene_run(scene, site, site, (uint64_t[]){ DATA + g_rand_int(random) % 100000 });
            if (g_rand_int(random) % 200 == 0)
                scene_end_window(scene, i % 2);
        }
        for (guint32 i = 0; i < seed; i++)
            scene_sample(scene, g_rand_int(random) % 12, g_rand_int(random) % (SAMPLE_KERNEL + 1),
                         1 + g_rand_int(random) % 100);
        g_assert_cmpuint(scene_report(scene, &(ReportOptions){ 0 })->samples, ==,
                         profile_event(scene->profile, 0)->samples);
    }
}

static void test_interrupt_time_is_nobodys(void)
{
    g_autoptr(Scene) scene = scene_new("mov [rdi], rax");

    scene_sample(scene, 0, SAMPLE_FAULT, 750);
    scene_sample(scene, 0, SAMPLE_KERNEL, 250);
    g_assert_cmpfloat_with_epsilon(scene_report(scene, &(ReportOptions){ 0 })->unattributed_share,
                                   0.25, 1e-9);
}

static void test_exact_samples_are_not_moved(void)
{
    g_autoptr(Scene) scene = scene_new("div rcx; imul rax, rax; dec rsi; jnz 0");

    for (int i = 0; i < 500; i++)
        scene_run(scene, 0, 3, NULL);
    scene_sample(scene, 1, SAMPLE_EXACT, 1000);
    scene_expect(scene, 1, CAUSE_LATENCY);
}

static void test_copies_of_one_line_make_one_finding(void)
{
    g_autoptr(Scene) scene = scene_new("mov [rdi], rax; mov [rsi], rax; mov [rdx], rax");

    for (SiteId site = 0; site < 3; site++)
        set_line(scene, site, site < 2 ? 10 : 11);
    scene_sample(scene, 0, SAMPLE_FAULT, 250);
    scene_sample(scene, 1, SAMPLE_FAULT, 350);
    scene_sample(scene, 2, SAMPLE_FAULT, 400);
    const Finding *finding = scene_expect(scene, 1, CAUSE_PAGE_FAULT);
    g_assert_cmpuint(finding->culprits->len, ==, 2);
    g_assert_cmpfloat_with_epsilon(finding->share, 0.6, 1e-9);
}

static void test_system_calls_from_one_template_stay_apart(void)
{
    g_autoptr(Scene) scene = scene_new("syscall; syscall");

    for (SiteId site = 0; site < 2; site++) {
        set_line(scene, site, 10);
        scene_sample(scene, site, SAMPLE_SYSCALL, 400 + 200 * site);
    }
    g_assert_cmpuint(scene_expect(scene, 1, CAUSE_SYSCALL)->culprits->len, ==, 1);
}

static void test_a_thread_is_chosen_by_id_or_name(void)
{
    g_autoptr(Scene) scene = scene_new("mov [rdi], rax");
    g_autoptr(GError) error = NULL;

    scene_sample(scene, 0, SAMPLE_FAULT, 10);
    profile_add_samples(scene->profile, (Sample){ 0, 1, 0, NO_ID, SAMPLE_FAULT }, 3, 3);
    g_assert_cmpuint(scene_report(scene, &(ReportOptions){ .thread = "worker" })->samples, ==, 3);
    g_assert_cmpuint(scene_report(scene, &(ReportOptions){ .thread = "100" })->samples, ==, 10);
    g_assert_null(analyse_profile(scene->profile, &(ReportOptions){ .thread = "7" }, &error));
    g_assert_cmpstr(error->message, ==,
                    "there is no thread '7'; the threads are: 100 (main), 101 (worker)");
}

static void test_twin_events_of_a_hybrid_cpu_are_reported_together(void)
{
    g_autoptr(Scene) scene = scene_new("mov [rdi], rax");
    const char *names[] = { "cpu_core/cycles/", "cpu_atom/cycles/" };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        EventId event = profile_add_event(scene->profile, names[i], EVENT_TIME);

        profile_add_samples(scene->profile, (Sample){ event, 0, 0, NO_ID, SAMPLE_FAULT }, 5, 5);
    }
    g_assert_cmpuint(scene_report(scene, &(ReportOptions){ 0 })->samples, ==, 10);
    g_assert_cmpuint(scene_report(scene, &(ReportOptions){ .event = "cycles" })->samples, ==, 10);
    g_assert_cmpuint(scene_report(scene, &(ReportOptions){ .event = names[1] })->samples, ==, 5);
}

static void test_thin_evidence_is_pointed_out(void)
{
    g_autoptr(Scene) scene = scene_new("mov [rdi], rax; mov [rsi], rax");
    const ReportOptions all = { 0 };

    g_assert_true(warns(scene_report(scene, &all), "no samples"));
    scene_sample(scene, 0, SAMPLE_FAULT, 25);
    g_assert_true(warns(scene_report(scene, &all), "Only 25 samples"));
    scene_sample(scene, 0, SAMPLE_FAULT, 485);
    g_assert_cmpuint(scene_report(scene, &all)->warnings->len, ==, 0);
    scene->profile->run = (Run){ .wall_ns = 3000000000, .cpu_ns = 250000000, .finished = true };
    g_assert_true(warns(scene_report(scene, &all), "mostly waited"));
}

static void test_each_group_of_close_findings_is_named(void)
{
    g_autoptr(Scene) scene =
        scene_new("mov [rax], rbx; mov [rcx], rbx; mov [rdx], rbx; mov [rsi], rbx; mov [rdi], rbx");
    const uint64_t counts[] = { 1000, 990, 300, 290, 280 };

    for (SiteId site = 0; site < G_N_ELEMENTS(counts); site++)
        scene_sample(scene, site, SAMPLE_FAULT, counts[site]);
    const Report *report = scene_report(scene, &(ReportOptions){ 0 });
    g_autoptr(GPtrArray) of_all = ranking_with_warnings(report, 5);
    g_autoptr(GPtrArray) of_first = ranking_with_warnings(report, 1);

    g_assert_cmpuint(report->warnings->len, ==, 0);
    g_assert_nonnull(strstr(of_all->pdata[0], "findings 1 and 2, and of 3 to 5 is within"));
    g_assert_nonnull(strstr(of_first->pdata[0], "findings 1 and 2 is within"));
}

static void test_a_damaged_window_is_named(void)
{
    g_autoptr(Scene) scene = scene_new("nop");
    g_autoptr(GError) error = NULL;

    profile_add_window(scene->profile, (Window){ .stack = NO_ID, .trace = g_bytes_new("junk", 4) });
    g_assert_null(analyse_profile(scene->profile, &(ReportOptions){ 0 }, &error));
    g_assert_error(error, UNSKID_ERROR, ERROR_BAD_INPUT);
    g_assert_cmpstr(error->message, ==, "window 1: the trace is damaged");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/samples-model-missed",
                    test_samples_that_the_model_missed_go_to_a_slow_predecessor);
    g_test_add_func("/report/blame-rest-always", test_blame_and_the_rest_always_equal_the_samples);
    g_test_add_func("/report/interrupt-time-nobodys", test_interrupt_time_is_nobodys);
    g_test_add_func("/report/exact-samples-not", test_exact_samples_are_not_moved);
    g_test_add_func("/report/copies-one-line", test_copies_of_one_line_make_one_finding);
    g_test_add_func("/report/thread-chosen-id", test_a_thread_is_chosen_by_id_or_name);
    g_test_add_func("/report/twin-events-hybrid",
                    test_twin_events_of_a_hybrid_cpu_are_reported_together);
    g_test_add_func("/report/thin-evidence-pointed", test_thin_evidence_is_pointed_out);
    g_test_add_func("/report/damaged-window-named", test_a_damaged_window_is_named);
    g_test_add_func("/report/system-calls-apart", test_system_calls_from_one_template_stay_apart);
    g_test_add_func("/report/close-findings", test_each_group_of_close_findings_is_named);
    return g_test_run();
}
