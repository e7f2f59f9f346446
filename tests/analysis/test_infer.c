#include "analysis/analyse.h"
#include "import/listing/listing.h"
#include "report/report.h"
#include "support/scene.h"

#define DIVIDE " 1.0 : 1000: xor %edx,%edx\n 4.0 : 1002: div %rsi\n95.0 : 1005: mov %rdx,%rax\n"

// It lasts until the test ends.
static const Report *report_of(const char *listing, ReportOptions options)
{
    Profile *profile = listing_read(listing, strlen(listing), NULL, NULL);

    g_assert_nonnull(profile);
    g_test_queue_destroy((GDestroyNotify)profile_free, profile);
    Report *report = analyse_profile(profile, &options, NULL);
    g_test_queue_destroy((GDestroyNotify)report_free, report);
    return report;
}

static const Finding *expect(const Report *report, uint64_t address, Cause cause)
{
    const Finding *finding = report->findings->pdata[0];

    g_assert_cmphex(profile_site(report->profile, finding_culprit(finding))->elf_addr, ==, address);
    g_assert_cmpint(finding->cause, ==, cause);
    g_assert_cmpint(finding->evidence, ==, EVIDENCE_INFERRED);
    return finding;
}

static void test_suggests_the_run_that_would_settle_it(void)
{
    const Finding *finding = expect(report_of(DIVIDE, (ReportOptions){ 0 }), 0x1002, CAUSE_DIVIDE);

    g_assert_nonnull(strstr(finding->explanation, "`unskid run -- PROGRAM`"));
    g_assert_null(strstr(finding->explanation, "split"));
}

static void test_precise_samples_stay(void)
{
    expect(report_of(DIVIDE, (ReportOptions){ .precise = true }), 0x1005, CAUSE_UNKNOWN);
    expect(report_of(DIVIDE, (ReportOptions){ .event = "cycles:pp" }), 0x1005, CAUSE_UNKNOWN);
    expect(report_of("Samples: 9K of event 'cycles:pp'\n" DIVIDE, (ReportOptions){ 0 }), 0x1005,
           CAUSE_UNKNOWN);
    expect(report_of("Samples: 9K of event 'cpu-clock:ppp'\n" DIVIDE, (ReportOptions){ 0 }), 0x1002,
           CAUSE_DIVIDE);
}

static const Report *precise_report(const char *format, double one, double other)
{
    g_autofree char *listing = g_strdup_printf(format, one, other);

    return report_of(listing, (ReportOptions){ .precise = true });
}

static void test_precise_samples_at_the_start_of_both_paths_go_to_the_branch(void)
{
    const char *format = " 1.0 : 1000: cmp %%edx,%%edi\n"
                         " 1.0 : 1002: jae 1010\n"
                         "%4.1f : 1004: add $0x1,%%rsi\n"
                         " 1.0 : 1008: xor %%rsi,%%rbx\n"
                         " 1.0 : 100b: add %%rbx,%%r8\n"
                         " 1.0 : 100e: jmp 1016\n"
                         "%4.1f : 1010: mov (%%rdi,%%rbx,8),%%rdx\n"
                         " 1.0 : 1014: xor %%edx,%%ebx\n"
                         " 1.0 : 1016: sub $0x1,%%rcx\n"
                         " 1.0 : 101a: jne 1000\n";

    g_assert_cmpfloat(expect(precise_report(format, 46, 46), 0x1002, CAUSE_BRANCH_MISS)->share, >,
                      0.8);
    // With samples on one path only, its load is to blame.
    g_assert_cmpfloat(expect(precise_report(format, 1, 91), 0x1010, CAUSE_CACHE_MISS)->share, >,
                      0.9);
}

static void test_only_what_can_cause_the_event_is_blamed(void)
{
    const char *listing = " 0.5 : 1000: mov (%rdi,%rcx,8),%rax\n"
                          " 0.5 : 1004: jne 1100\n"
                          " 4.0 : 1006: div %rsi\n"
                          "95.0 : 1009: mov %rdx,%rax\n";

    expect(report_of(listing, (ReportOptions){ .event = "cache-misses" }), 0x1000,
           CAUSE_CACHE_MISS);
    expect(report_of(listing, (ReportOptions){ .event = "branch-misses" }), 0x1004,
           CAUSE_BRANCH_MISS);
}

static void test_names_the_runner_up_at_a_join(void)
{
    const Report *report = report_of(" 1.0 : 1000: test %ecx,%ecx\n"
                                     " 0.0 : 1002: jne 1010\n"
                                     " 1.0 : 1004: xor %edx,%edx\n"
                                     " 1.0 : 1006: div %rsi\n"
                                     "94.0 : 1009: add %rax,%rbx\n"
                                     " 1.0 : 100c: ret\n"
                                     " 1.0 : 1010: shl $0x6,%rdx\n"
                                     " 1.0 : 1014: cmp (%rdi,%rdx),%rax\n"
                                     " 1.0 : 1018: jne 1009\n",
                                     (ReportOptions){ 0 });
    const Finding *finding = expect(report, 0x1006, CAUSE_DIVIDE);

    g_assert_nonnull(strstr(finding->explanation, "could also be `cmp (%rdi,%rdx),%rax`"));
}

static void test_identical_locks_are_one_finding(void)
{
    const Report *report = report_of(" 0.1 : 1000: lock incl (%rdi)\n"
                                     "50.0 : 1003: lock incl (%rdi)\n"
                                     "49.8 : 1006: dec %ecx\n"
                                     " 0.1 : 1008: jne 1000\n",
                                     (ReportOptions){ 0 });
    const Finding *finding = report->findings->pdata[0];

    g_assert_cmpint(finding->cause, ==, CAUSE_ATOMIC);
    g_assert_cmpuint(finding->culprits->len, ==, 2);
    g_assert_cmpfloat(finding->share, >, 0.95);
}

static void test_a_lock_beside_a_longer_chain_needs_all_the_samples(void)
{
    const char *format = " 0.0 : 1000: vpmulld %%ymm3,%%ymm3,%%ymm3\n"
                         " 0.0 : 1005: vpmulld %%ymm3,%%ymm3,%%ymm3\n"
                         "%4.1f : 100a: lock incl (%%r8)\n"
                         "%4.1f : 100e: dec %%rdx\n"
                         " 0.0 : 1011: jne 1000\n";
    g_autofree char *idle = g_strdup_printf(format, 20.0, 80.0);
    g_autofree char *contended = g_strdup_printf(format, 0.5, 99.5);
    const Finding *finding = report_of(idle, (ReportOptions){ 0 })->findings->pdata[0];

    g_assert_cmpint(finding->cause, ==, CAUSE_LATENCY);
    expect(report_of(contended, (ReportOptions){ 0 }), 0x100a, CAUSE_ATOMIC);
}

// Interrupts hold the samples at 1, and something else those at 0 and 2.
static Scene *scene_with_kernel_time(void)
{
    Scene *scene = scene_new("mov [rdi], rax; mov rcx, [rsi]; add rdi, 8");

    scene->profile->run.origin = ORIGIN_PERF_DATA;
    scene_sample(scene, 0, SAMPLE_SKIDDED, 20);
    scene_sample(scene, 0, SAMPLE_KERNEL, 600);
    scene_sample(scene, 1, SAMPLE_SKIDDED, 180);
    scene_sample(scene, 1, SAMPLE_KERNEL, 100);
    scene_sample(scene, 2, SAMPLE_KERNEL, 100);
    return scene;
}

static void test_much_kernel_time_at_an_access_is_likely_faults(void)
{
    g_autoptr(Scene) scene = scene_with_kernel_time();
    const Report *report = scene_report(scene, &(ReportOptions){ 0 });

    g_assert_nonnull(strstr(
        expect(report, profile_site(scene->profile, 0)->elf_addr, CAUSE_PAGE_FAULT)->explanation,
        "most likely"));
    g_assert_cmpfloat_with_epsilon(report->unattributed_share, 0.2, 1e-9);
}

static void test_faults_are_not_guessed_where_flags_show_them(void)
{
    g_autoptr(Scene) scene = scene_with_kernel_time();

    scene_sample(scene, 1, SAMPLE_FAULT, 1000);
    g_assert_cmpfloat_with_epsilon(scene_report(scene, &(ReportOptions){ 0 })->unattributed_share,
                                   0.4, 1e-9);
}

// A listing would not do: it never says that no other thread was competing for the lock.
static void test_a_scattered_store_before_a_lock_takes_its_samples(void)
{
    g_autoptr(Scene) scene = scene_new("imul rcx, rdx; mov [rbx+rcx*8], rax;"
                                       "lock add qword ptr [rdi], 1; dec rsi; ret");

    scene_sample(scene, 3, SAMPLE_SKIDDED, 1000);
    scene_expect(scene, 1, CAUSE_CACHE_MISS);
}

static void test_only_threads_of_one_process_contend(void)
{
    for (int32_t pid = 1; pid <= 2; pid++) {
        g_autoptr(Scene) scene = scene_new("add qword ptr [rip+0x1000], 1; dec rsi; jnz 0");

        for (int32_t tid = 1; tid <= 2; tid++) {
            ThreadId thread =
                profile_add_thread(scene->profile, (Thread){ MIN(pid, tid), 100 + tid, NULL });

            profile_add_samples(scene->profile, (Sample){ 0, thread, 1, NO_ID, SAMPLE_SKIDDED },
                                500, 500);
        }
        const Finding *finding = scene_report(scene, &(ReportOptions){ 0 })->findings->pdata[0];
        g_assert_cmpint(finding->cause == CAUSE_CONTENTION, ==, pid == 1);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/infer/suggests-the-run-that-would-settle-it",
                    test_suggests_the_run_that_would_settle_it);
    g_test_add_func("/infer/precise-samples-stay", test_precise_samples_stay);
    g_test_add_func("/infer/precise-samples-after-a-branch",
                    test_precise_samples_at_the_start_of_both_paths_go_to_the_branch);
    g_test_add_func("/infer/only-what-can-cause-the-event-is-blamed",
                    test_only_what_can_cause_the_event_is_blamed);
    g_test_add_func("/infer/names-the-runner-up-at-a-join", test_names_the_runner_up_at_a_join);
    g_test_add_func("/infer/identical-locks-are-one-finding", test_identical_locks_are_one_finding);
    g_test_add_func("/infer/a-lock-beside-a-longer-chain-needs-all-the-samples",
                    test_a_lock_beside_a_longer_chain_needs_all_the_samples);
    g_test_add_func("/infer/much-kernel-time-at-an-access-is-likely-faults",
                    test_much_kernel_time_at_an_access_is_likely_faults);
    g_test_add_func("/infer/faults-are-not-guessed-where-flags-show-them",
                    test_faults_are_not_guessed_where_flags_show_them);
    g_test_add_func("/infer/store-before-lock",
                    test_a_scattered_store_before_a_lock_takes_its_samples);
    g_test_add_func("/infer/processes", test_only_threads_of_one_process_contend);
    return g_test_run();
}
