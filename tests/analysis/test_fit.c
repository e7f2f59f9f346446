// Made-up runs in which the model's first guess is wrong, and the samples or the speed show it.
#include "support/scene.h"

enum { WINDOWS = 16, TRIPS = 1000, DATA = 0x10000000, MIB = 1 << 20, RSI = 6 };

// Site 0 loads from 4 MiB, which the model takes to be in the last-level cache. The divide chain
// then seems the limit, at 17 cycles a trip.
#define LOAD_AND_DIVIDE \
    "mov r8, [rbx+r9*8]; add r10, r8; xor edx, edx; div rcx; inc rsi; cmp rsi, rdi; jnz 0"

static uint64_t random_line(Scene *scene, uint64_t bytes)
{
    return DATA + g_rand_int(scene->random) % (bytes / 64) * 64;
}

static void run_windows(Scene *scene, uint64_t first_bytes, uint64_t second_bytes)
{
    for (int window = 0; window < WINDOWS; window++) {
        for (int i = 0; i < TRIPS; i++)
            scene_run(scene, 0, scene->profile->sites->len - 1,
                      (uint64_t[]){ random_line(scene, first_bytes),
                                    1024 * (uint64_t)MIB + random_line(scene, second_bytes) });
        scene_end_window(scene, 0);
    }
}

static Scene *function_of(const char *code)
{
    Scene *scene = scene_new(code);
    FunctionId function = profile_add_function(scene->profile, (Function){ .name = "loop" });

    for (SiteId site = 0; site < scene->profile->sites->len; site++)
        profile_site(scene->profile, site)->function = function;
    profile_add_region(scene->profile, (Region){ 0, DATA, UINT32_MAX, .huge_pages = true });
    scene->profile->machine.parallel_load_misses = 10;
    return scene;
}

static Scene *loop_over(const char *code, uint64_t first_bytes, uint64_t second_bytes)
{
    Scene *scene = function_of(code);

    run_windows(scene, first_bytes, second_bytes);
    return scene;
}

static void set_speed(Scene *scene, double cycles_a_trip)
{
    Pace pace = { profile_site(scene->profile, 0)->function, RSI,
                  scene->profile->machine.clock_ghz / cycles_a_trip };

    g_array_append_val(scene->profile->paces, pace);
}

static void test_samples_behind_a_load_overrule_a_guess_that_it_hits(void)
{
    g_autoptr(Scene) scene = loop_over(LOAD_AND_DIVIDE, 4 * MIB, MIB);

    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    set_speed(scene, 40);
    const Finding *finding = scene_expect(scene, 0, CAUSE_CACHE_MISS);
    g_assert_cmpfloat(finding->share, >, 0.9);
    g_assert_cmpint(finding->doubt, ==, DOUBT_NONE);
    g_assert_nonnull(strstr(finding->explanation, "times as long as the model first guessed"));
}

static void test_samples_that_agree_with_the_guess_change_nothing(void)
{
    g_autoptr(Scene) scene = loop_over(LOAD_AND_DIVIDE, 4 * MIB, MIB);

    scene_sample(scene, 4, SAMPLE_SKIDDED, 1000);
    set_speed(scene, 17);
    g_assert_cmpint(scene_expect(scene, 3, CAUSE_DIVIDE)->doubt, ==, DOUBT_NONE);
}

// The branch is a coin toss that does not wait for the load, so the load is the oldest instruction
// while the core recovers from mispredictions, whether or not its miss is the limit.
static Scene *load_beside_branch(uint64_t bytes, double cycles_a_trip)
{
    Scene *scene = function_of(
        "mov r8, [rbx+r9*8]; add r10, r8; test r11, r11; jz 0; inc r12; inc rsi; jnz 0");

    for (int window = 0; window < WINDOWS; window++) {
        for (int i = 0; i < TRIPS; i++) {
            scene_run(scene, 0, 3, (uint64_t[]){ random_line(scene, bytes) });
            scene_run(scene, g_rand_boolean(scene->random) ? 4 : 5, 6, NULL);
        }
        scene_end_window(scene, 0);
    }
    scene->profile->machine.parallel_load_misses = 48;
    scene->profile->machine.mispredict_cycles = 30;
    scene->profile->machine.memory_cycles = 700;
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    set_speed(scene, cycles_a_trip);
    return scene;
}

static void test_the_speed_decides_where_the_samples_cannot(void)
{
    g_autoptr(Scene) fast = load_beside_branch(64 * MIB, 16);
    g_autoptr(Scene) slow = load_beside_branch(64 * MIB, 28);

    scene_expect(fast, 3, CAUSE_BRANCH_MISS);
    scene_expect(slow, 0, CAUSE_CACHE_MISS);
}

static void test_data_that_fits_the_last_level_leaves_a_slow_loop_to_the_branch(void)
{
    g_autoptr(Scene) scene = load_beside_branch(2 * MIB, 22);

    scene_expect(scene, 3, CAUSE_BRANCH_MISS);
}

// The loop is slower than even the longest misses allow, and all the samples are behind the lock.
static void test_a_lock_does_not_grow_to_explain_the_store_that_it_waits_for(void)
{
    g_autoptr(Scene) scene = function_of(
        "mov [rbx+r9*8], rcx; lock add qword ptr [rdx], 1; inc rsi; cmp rsi, rdi; jnz 0");

    scene->profile->machine.lock_cycles = 6;
    scene->profile->machine.parallel_load_misses = 24;
    scene->profile->machine.parallel_store_misses = 24;
    run_windows(scene, 256 * MIB, 64);
    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    set_speed(scene, 50);
    scene_expect(scene, 0, CAUSE_CACHE_MISS);
}

// Each field's lines would fit the last-level cache, but those of all three do not.
static void test_the_fields_of_a_large_object_share_the_cache(void)
{
    g_autoptr(Scene) scene = function_of("mov rax, [rbx+r9*8]; mov r8, [rax]; add r8, [rax+0x40]; "
                                         "add r8, [rax+0x80]; inc rsi; jnz 0");

    scene->profile->machine.l3_bytes = 16 * MIB;
    scene->profile->machine.usable_l3_share = 0.5;
    for (int window = 0; window < WINDOWS; window++) {
        for (int i = 0; i < TRIPS; i++) {
            uint64_t index = g_rand_int(scene->random) % 100000,
                     object = DATA + 64 * MIB + 256 * index;

            scene_run(scene, 0, 5,
                      (uint64_t[]){ DATA + 8 * index, object, object + 64, object + 128 });
        }
        scene_end_window(scene, 0);
    }
    scene_sample(scene, 2, SAMPLE_SKIDDED, 20); // too few to correct the guess
    g_assert_nonnull(
        strstr(scene_expect(scene, 2, CAUSE_CACHE_MISS)->explanation, "miss the last-level cache"));
}

// The stores may be slow only because they queue behind the loads, which have most of the samples.
static void test_a_store_that_overrules_a_missing_load_is_unsure(void)
{
    g_autoptr(Scene) scene = loop_over(
        "mov r8, [rbx+r9*8]; add r10, r8; mov [rcx+r11*8], rsi; inc rsi; cmp rsi, rdi; jnz 0",
        8 * MIB, 4 * MIB);

    scene_sample(scene, 1, SAMPLE_SKIDDED, 600);
    scene_sample(scene, 3, SAMPLE_SKIDDED, 400);
    set_speed(scene, 60);
    g_assert_cmpint(scene_expect(scene, 2, CAUSE_CACHE_MISS)->doubt, ==, DOUBT_RIVAL);
}

static const Report *chase_beside(Scene **scene, uint64_t lookup_bytes)
{
    *scene = loop_over("mov r8, [rbx+r9*8]; add r10, r8; mov rax, [rcx+rax*8]; inc rsi; jnz 0",
                       lookup_bytes, 2 * MIB);
    scene_sample(*scene, 3, SAMPLE_SKIDDED, 1000);
    set_speed(*scene, 130);
    return scene_report(*scene, &(ReportOptions){ 0 });
}

static void test_a_stream_of_misses_shares_the_blame_for_a_chase_that_it_slows(void)
{
    g_autoptr(Scene) crowded = NULL;
    g_autoptr(Scene) alone = NULL;
    const Report *report = chase_beside(&crowded, 512 * MIB);
    const Finding *chase = report->findings->pdata[report_blamed(report, 2)->finding];

    g_assert_cmpfloat(report_blamed(report, 0)->share, >, 0.15);
    g_assert_cmpfloat(chase->share, >, 0.5);
    g_assert_nonnull(strstr(chase->explanation, "another access's misses slow it down"));
    g_assert_cmpfloat(report_blamed(chase_beside(&alone, 4096), 2)->share, >, 0.95);
}

// The divides take 17 cycles each, and each multiply of the other chain takes 3.
static const Finding *divide_beside(Scene **scene, const char *multiplies)
{
    g_autofree char *code = g_strconcat("div rcx; inc rsi; ", multiplies, "jnz 0", NULL);

    *scene = loop_over(code, 64, 64);
    scene_sample(*scene, 1, SAMPLE_SKIDDED, 1000);
    set_speed(*scene, 17);
    return scene_expect(*scene, 0, CAUSE_DIVIDE);
}

static void test_a_stall_that_hides_work_nearly_as_slow_is_unsure(void)
{
    g_autoptr(Scene) hiding = NULL;
    g_autoptr(Scene) alone = NULL;
    const Finding *finding =
        divide_beside(&hiding, "imul r8, r8; imul r8, r8; imul r8, r8; imul r8, r8; imul r8, r8; ");
    Related next = g_array_index(finding->related, Related, finding->related->len - 1);

    g_assert_cmpint(finding->doubt, ==, DOUBT_OVERLAP);
    g_assert_cmpint(next.role, ==, ROLE_NEXT_LIMIT);
    g_assert_true(next.site >= 2 && next.site <= 6);
    g_assert_cmpint(divide_beside(&alone, "imul r8, r8; ")->doubt, ==, DOUBT_NONE);
}

#define MASKED_STORE \
    "vpcmpgtd ymm0, ymm1, ymm3; vpmaskmovd [rdi], ymm0, ymm2; inc rsi; cmp rsi, rax; jnz 0"

static void test_a_loop_far_slower_than_its_work_is_not_called_throughput(void)
{
    g_autoptr(Scene) scene = loop_over(MASKED_STORE, 64, 64);

    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    set_speed(scene, 20);
    g_assert_cmpint(scene_expect(scene, 1, CAUSE_UNKNOWN)->doubt, !=, DOUBT_NONE);
}

static void test_a_timing_on_the_host_finds_microcode_wherever_its_samples_land(void)
{
    for (SiteId landed = 0; landed < 4; landed++) {
        g_autoptr(Scene) scene = loop_over(MASKED_STORE, 64, 64);

        g_array_append_vals(scene->profile->timings, &(InsnTiming){ 1, 20 }, 1);
        scene_sample(scene, landed, SAMPLE_SKIDDED, 1000);
        g_assert_cmpfloat(scene_expect(scene, 1, CAUSE_MICROCODE)->share, >, 0.7);
    }
}

static void test_a_chain_is_blamed_by_its_latencies_when_samples_slip_past_a_link(void)
{
    g_autoptr(Scene) scene =
        loop_over("imul rax, rbx; xor rax, rcx; inc rsi; cmp rsi, rdi; jnz 0", 64, 64);

    scene_sample(scene, 1, SAMPLE_SKIDDED, 200);
    scene_sample(scene, 2, SAMPLE_SKIDDED, 800);
    g_assert_cmpfloat(scene_expect(scene, 0, CAUSE_LATENCY)->share, >, 0.6);
}

static const Report *two_loads_on_one_line(Scene *scene)
{
    Profile *profile = scene->profile;
    FileId file = profile_add_file(profile, (SourceFile){ "a.c", .state = SOURCE_MISSING });

    for (SiteId site = 0; site < profile->sites->len; site++)
        profile_site(profile, site)->frame =
            profile_add_frame(profile, (Frame){ "loop", file, 7, NO_ID });
    scene_sample(scene, 1, SAMPLE_SKIDDED, 500);
    scene_sample(scene, 2, SAMPLE_SKIDDED, 500);
    return scene_report(scene, &(ReportOptions){ 0 });
}

static void test_loads_from_two_arrays_are_not_copies(void)
{
    g_autoptr(Scene) scene =
        loop_over("mov rax, [rax]; mov rax, [rbx+rax]; dec rsi; jnz 0", 256 * MIB, 256 * MIB);
    const Report *report = two_loads_on_one_line(scene);

    g_assert_cmpuint(report_blamed(report, 0)->finding, !=, report_blamed(report, 1)->finding);
}

static void test_loads_from_one_array_are_copies(void)
{
    g_autoptr(Scene) scene = scene_new("mov rax, [rax]; mov rax, [rax]; dec rsi; jnz 0");

    for (int i = 1; i <= WINDOWS * TRIPS; i++) {
        scene_run(scene, 0, 3,
                  (uint64_t[]){ random_line(scene, 256 * MIB), random_line(scene, 256 * MIB) });
        if (i % TRIPS == 0)
            scene_end_window(scene, 0);
    }
    const Report *report = two_loads_on_one_line(scene);
    g_assert_cmpuint(report_blamed(report, 0)->finding, ==, report_blamed(report, 1)->finding);
}

// The first loop has one line on each of many pages, and the second goes anywhere in the array.
static void test_a_tlb_miss_and_a_cache_miss_in_one_array_are_copies(void)
{
    g_autoptr(Scene) scene =
        scene_new("mov rax, [rax]; dec rsi; jnz 0; mov rax, [rax]; dec rsi; jnz 0");

    for (uint64_t i = 0; i < 40000; i++) {
        uint64_t page = i * 2741 % 8192;

        scene_run(scene, 0, 2, (uint64_t[]){ DATA + page * 4096 + page % 64 * 64 });
    }
    scene_end_window(scene, 0);
    for (int i = 0; i < 40000; i++)
        scene_run(scene, 3, 5, (uint64_t[]){ random_line(scene, 256 * MIB) });
    scene_sample(scene, 4, SAMPLE_SKIDDED, 3000);
    const Report *report = two_loads_on_one_line(scene);
    const Finding *finding = report->findings->pdata[0];

    g_assert_cmpint(report_blamed(report, 0)->cause, ==, CAUSE_TLB_MISS);
    g_assert_cmpuint(report_blamed(report, 0)->finding, ==, report_blamed(report, 3)->finding);
    g_assert_cmpint(finding->cause, ==, CAUSE_CACHE_MISS);
}

static void test_threads_on_one_cpu_do_not_contend(void)
{
    g_autoptr(Scene) scene = scene_new("lock add qword ptr [rdi], 1; dec rsi; jnz 0");

    for (ThreadId window = 0; window < 4; window++) {
        for (int i = 0; i < TRIPS; i++)
            scene_run(scene, 0, 2, (uint64_t[]){ DATA });
        scene_end_window(scene, window % 2);
    }
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    scene_expect(scene, 0, CAUSE_CONTENTION);
    scene->profile->machine.allowed_cpus = 1;
    scene_expect(scene, 0, CAUSE_ATOMIC);
}

static void test_a_branch_that_is_nearly_always_taken_cannot_explain_a_slow_loop(void)
{
    g_autoptr(Scene) scene = function_of(
        "add eax, [rdi]; add rdi, 4096; inc rsi; cmp rdi, rdx; jnz 0; mov rdi, rbx; jmp 0");

    for (int window = 0; window < WINDOWS; window++) {
        for (uint64_t i = 1; i <= UINT64_C(4) * TRIPS; i++)
            scene_run(scene, 0, i % 256 ? 4 : 6,
                      (uint64_t[]){ DATA + i % 256 * 4096 + i / 256 * 4 });
        scene_end_window(scene, 0);
    }
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    set_speed(scene, 6);
    scene_expect(scene, 0, CAUSE_CACHE_MISS);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fit/samples-overrule",
                    test_samples_behind_a_load_overrule_a_guess_that_it_hits);
    g_test_add_func("/fit/samples-agree", test_samples_that_agree_with_the_guess_change_nothing);
    g_test_add_func("/fit/speed-decides", test_the_speed_decides_where_the_samples_cannot);
    g_test_add_func("/fit/too-slow", test_a_loop_far_slower_than_its_work_is_not_called_throughput);
    g_test_add_func("/fit/timing",
                    test_a_timing_on_the_host_finds_microcode_wherever_its_samples_land);
    g_test_add_func("/fit/chain",
                    test_a_chain_is_blamed_by_its_latencies_when_samples_slip_past_a_link);
    g_test_add_func("/fit/two-arrays", test_loads_from_two_arrays_are_not_copies);
    g_test_add_func("/fit/one-array", test_loads_from_one_array_are_copies);
    g_test_add_func("/fit/one-cpu", test_threads_on_one_cpu_do_not_contend);
    g_test_add_func("/fit/lopsided-branch",
                    test_a_branch_that_is_nearly_always_taken_cannot_explain_a_slow_loop);
    g_test_add_func("/fit/shared-cache", test_the_fields_of_a_large_object_share_the_cache);
    g_test_add_func("/fit/queueing", test_a_store_that_overrules_a_missing_load_is_unsure);
    g_test_add_func("/fit/last-level",
                    test_data_that_fits_the_last_level_leaves_a_slow_loop_to_the_branch);
    g_test_add_func("/fit/lock", test_a_lock_does_not_grow_to_explain_the_store_that_it_waits_for);
    g_test_add_func("/fit/crowding",
                    test_a_stream_of_misses_shares_the_blame_for_a_chase_that_it_slows);
    g_test_add_func("/fit/overlap", test_a_stall_that_hides_work_nearly_as_slow_is_unsure);
    g_test_add_func("/fit/tlb-copies", test_a_tlb_miss_and_a_cache_miss_in_one_array_are_copies);
    return g_test_run();
}
