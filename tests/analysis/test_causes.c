// Each cause, from a made-up trace and samples where a CPU would put them.
#include "support/scene.h"

enum { TRIPS = 2000, DATA = 0x10000000, MIB = 1 << 20 };

#define assert_says(finding, words) g_assert_nonnull(strstr((finding)->explanation, words))

static uint64_t random_line(Scene *scene, uint64_t bytes)
{
    return DATA + g_rand_int(scene->random) % (bytes / 64) * 64;
}

static Scene *plain_loop(const char *code, const uint64_t *addresses, SiteId sampled)
{
    Scene *scene = scene_new(code);

    for (int i = 0; i < TRIPS; i++)
        scene_run(scene, 0, scene->profile->sites->len - 1, addresses);
    scene_sample(scene, sampled, SAMPLE_SKIDDED, 1000);
    return scene;
}

// The first access of each trip is to a random line; any other is to a fixed one.
static Scene *random_loop(const char *code, uint64_t bytes, SiteId sampled)
{
    Scene *scene = scene_new(code);

    for (int window = 0; window < 16; window++) {
        for (int i = 0; i < TRIPS; i++)
            scene_run(scene, 0, scene->profile->sites->len - 1,
                      (uint64_t[]){ random_line(scene, bytes), DATA - 64 });
        scene_end_window(scene, 0);
    }
    scene_sample(scene, sampled, SAMPLE_SKIDDED, 1000);
    return scene;
}

static SiteId related(const Finding *finding, Role role)
{
    for (guint i = 0; i < finding->related->len; i++)
        if (g_array_index(finding->related, Related, i).role == role)
            return g_array_index(finding->related, Related, i).site;
    return NO_ID;
}

static void test_a_missing_load_is_blamed_with_its_footprint_and_name(void)
{
    g_autoptr(Scene) scene =
        random_loop("mov rax, [rbx+rcx*8]; add rdx, rax; imul rcx, rsi; jnz 0", 64 * MIB, 1);

    profile_add_region(scene->profile,
                       (Region){ 0, DATA, DATA + 64 * MIB, REGION_VARIABLE, "table", false });
    const Finding *finding = scene_expect(scene, 0, CAUSE_CACHE_MISS);
    g_assert_cmpint(finding->evidence, ==, EVIDENCE_TRACED);
    g_assert_cmpuint(finding->related->len, ==, 0);
    g_assert_true(g_regex_match_simple("about (5[6-9]|6[0-4]) MiB of the global table",
                                       finding->explanation, 0, 0));
}

static void test_a_wait_for_buffers_that_prefetches_hold_belongs_to_the_load(void)
{
    g_autoptr(Scene) scene =
        scene_new("prefetcht0 [rbx]; prefetcht0 [rcx]; mov rax, [rdi]; add rdx, rax; jnz 0");

    for (int i = 0; i < 16 * TRIPS; i++) {
        scene_run(scene, 0, 4,
                  (uint64_t[]){ random_line(scene, 64 * MIB), random_line(scene, 64 * MIB),
                                random_line(scene, MIB / 4) });
        if (i % TRIPS == TRIPS - 1)
            scene_end_window(scene, 0);
    }
    profile_add_region(scene->profile, (Region){ 0, DATA, DATA + 64 * MIB, .huge_pages = true });
    scene_sample(scene, 3, SAMPLE_SKIDDED, 1000);
    g_assert_cmpfloat(scene_expect(scene, 2, CAUSE_CACHE_MISS)->share, >, 0.9);
}

static void test_a_stream_that_keeps_up_with_a_chain_is_not_blamed(void)
{
    g_autoptr(Scene) scene =
        scene_new("mov rdx, [rcx]; xor rax, rdx; imul rax, rsi; add rcx, 8; jnz 0");

    for (uint64_t i = 0; i < 16 * TRIPS; i++) {
        scene_run(scene, 0, 4, (uint64_t[]){ DATA + 8 * i });
        if (i % TRIPS == TRIPS - 1)
            scene_end_window(scene, 0);
    }
    scene_sample(scene, 2, SAMPLE_SKIDDED, 250);
    scene_sample(scene, 3, SAMPLE_SKIDDED, 750);
    g_assert_cmpfloat(scene_expect(scene, 2, CAUSE_LATENCY)->share, >, 0.6);
}

// The model takes the lines to be in the last-level cache, whose latency this loop would hide.
static void test_a_miss_that_is_longer_than_modelled_is_not_spread_over_cheap_work(void)
{
    g_autoptr(GString) code = g_string_new("mov rax, [rbx+rcx*8]; add rdx, rax;");

    for (int i = 0; i < 8; i++)
        g_string_append(code,
                        "mov r8, rsi; mov r9, rdi; mov r10, rsi; mov r11, rdi; mov r12, rsi;");
    g_autoptr(Scene) scene = random_loop(g_string_append(code, "jnz 0")->str, 4 * MIB, 1);

    scene->profile->machine.width = 3;
    profile_add_region(scene->profile, (Region){ 0, DATA, DATA + 4 * MIB, .huge_pages = true });
    for (SiteId site = 2; site < scene->profile->sites->len; site++)
        scene_sample(scene, site, SAMPLE_SKIDDED, 1);
    g_assert_cmpfloat(scene_expect(scene, 0, CAUSE_CACHE_MISS)->share, >, 0.8);
}

static void test_the_cost_of_calls_is_met_by_inlining(void)
{
    g_autoptr(Scene) stub = plain_loop("inc rax; jmp [rip+0x100]", (uint64_t[]){ DATA }, 0);
    g_autoptr(Scene) call = plain_loop("mov rax, rbx; call 0", (uint64_t[]){ DATA }, 0);

    stub->profile->machine.taken_branch_cycles = call->profile->machine.taken_branch_cycles = 2;
    g_assert_nonnull(strstr(scene_expect(stub, 1, CAUSE_THROUGHPUT)->advice, "-fno-plt"));
    g_assert_nonnull(strstr(scene_expect(call, 1, CAUSE_THROUGHPUT)->advice, "Inline"));
}

static void test_a_pointer_chase_is_not_told_to_prefetch(void)
{
    g_autoptr(Scene) scene = random_loop("mov rax, [rax]; dec rsi; jnz 0", 64 * MIB, 1);
    const Finding *finding = scene_expect(scene, 0, CAUSE_CACHE_MISS);

    assert_says(finding, "cannot overlap");
    g_assert_null(strstr(finding->advice, "prefetch"));
}

static void test_a_line_that_each_new_thread_reuses_is_not_contended(void)
{
    g_autoptr(Scene) scene = scene_new("lock add qword ptr [rdi], 1; dec rsi; jnz 0");

    for (int32_t tid = 0; tid < 200; tid++) {
        for (int i = 0; i < 100; i++)
            scene_run(scene, 0, 2, (uint64_t[]){ DATA });
        scene_end_window(scene, profile_add_thread(scene->profile, (Thread){ 1, 100 + tid, NULL }));
    }
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    scene_expect(scene, 0, CAUSE_ATOMIC);
}

static void test_a_missing_store_is_found_behind_an_innocent_lock(void)
{
    g_autoptr(Scene) scene = random_loop(
        "mov [rbx+rcx*8], rax; inc rcx; lock add qword ptr [rdi], 1; dec rsi; jnz 0", 256 * MIB, 3);

    scene_expect(scene, 0, CAUSE_CACHE_MISS);
}

static void test_a_wait_for_a_late_prefetch_belongs_to_the_load(void)
{
    g_autoptr(Scene) scene = scene_new("prefetcht0 [rax]; mov rax, [rax]; dec rsi; jnz 0");

    for (int i = 0; i < TRIPS; i++) {
        uint64_t line = random_line(scene, 256 * MIB);

        scene_run(scene, 0, 3, (uint64_t[]){ line, line });
    }
    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    scene_expect(scene, 1, CAUSE_CACHE_MISS);
}

static void test_few_lines_on_many_pages_are_a_tlb_miss(void)
{
    g_autoptr(Scene) scene = scene_new("mov rax, [rax]; dec rsi; jnz 0");

    for (uint64_t i = 0; i < 40000; i++) {
        uint64_t page = i * 2741 % 8192;

        scene_run(scene, 0, 2, (uint64_t[]){ DATA + page * 4096 + page % 64 * 64 });
    }
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    assert_says(scene_expect(scene, 0, CAUSE_TLB_MISS), "8,192 pages");
}

static Scene *branchy_loop(bool at_random)
{
    Scene *scene = scene_new("mov eax, [rbx]; test eax, eax; jz 0; inc rcx; inc rdx; inc r8;"
                             "inc r9; dec rsi; jnz 0");

    for (int i = 0; i < 4 * TRIPS; i++) {
        bool taken = at_random ? g_rand_boolean(scene->random) : i % 7 < 3;

        scene_run(scene, 0, 2, (uint64_t[]){ DATA });
        scene_run(scene, taken ? 5 : 3, 8, NULL);
    }
    scene_sample(scene, 4, SAMPLE_SKIDDED, 500);
    scene_sample(scene, 6, SAMPLE_SKIDDED, 500);
    return scene;
}

static void test_heat_after_a_coin_toss_goes_to_the_branch(void)
{
    g_autoptr(Scene) scene = branchy_loop(true);
    const Finding *finding = scene_expect(scene, 2, CAUSE_BRANCH_MISS);

    g_assert_cmpfloat(finding->share, >, 0.9);
    g_assert_cmpuint(related(finding, ROLE_FEEDS_BRANCH), ==, 0);
    g_assert_true(
        g_regex_match_simple("mispredicted (4[6-9]|5[0-4])%", finding->explanation, 0, 0));
}

static void test_a_repeating_pattern_is_not_a_mispredict(void)
{
    g_autoptr(Scene) scene = branchy_loop(false);
    const Report *report = scene_report(scene, &(ReportOptions){ 0 });
    double share = 0;

    for (guint i = 0; i < report->flows->len; i++)
        if (g_array_index(report->flows, Flow, i).cause == CAUSE_BRANCH_MISS)
            share += g_array_index(report->flows, Flow, i).share;
    g_assert_cmpfloat(share, <, 0.1);
}

static void test_a_chain_is_latency_and_names_its_links(void)
{
    g_autoptr(Scene) scene = plain_loop("imul rax, rbx; xor rax, rcx; dec rsi; jnz 0", NULL, 1);
    const Finding *finding = scene_expect(scene, 0, CAUSE_LATENCY);

    g_assert_cmpuint(related(finding, ROLE_CHAIN_LINK), ==, 1);
    assert_says(finding, "loop of 2 instructions");
}

static void test_independent_work_on_one_unit_is_throughput(void)
{
    g_autoptr(Scene) scene =
        plain_loop("movdqa xmm1, xmm0; pclmulqdq xmm1, xmm2, 0; dec rsi; jnz 0", NULL, 2);

    assert_says(scene_expect(scene, 1, CAUSE_THROUGHPUT), "carry-less multiply unit");
}

static void test_a_divide_is_blamed_for_its_consumer(void)
{
    g_autoptr(Scene) scene =
        plain_loop("xor edx, edx; div rcx; add rax, rbx; dec rsi; jnz 0", NULL, 2);

    scene_expect(scene, 1, CAUSE_DIVIDE);
}

static void test_a_lock_is_blamed_for_the_instruction_after_it(void)
{
    g_autoptr(Scene) scene =
        plain_loop("lock add qword ptr [rdi], 1; sub eax, 1; jnz 0", (uint64_t[]){ DATA }, 1);

    g_assert_cmpfloat(scene_expect(scene, 0, CAUSE_ATOMIC)->share, >, 0.9);
}

static Scene *two_writers(uint64_t apart, int windows)
{
    Scene *scene = scene_new("mov [rdi], rsi; mov [rbx], rax; dec rsi; jnz 0");

    for (int window = 0; window < windows; window++) {
        ThreadId thread = (ThreadId)window % 2;

        for (int i = 0; i < TRIPS; i++)
            scene_run(scene, 0, 3,
                      (uint64_t[]){ DATA + thread * apart, DATA + (thread + 1) * MIB });
        scene_end_window(scene, thread);
    }
    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    return scene;
}

static void test_neighbouring_words_of_two_threads_are_false_sharing(void)
{
    g_autoptr(Scene) scene = two_writers(8, 4);

    assert_says(scene_expect(scene, 0, CAUSE_CONTENTION), "8 bytes away");
}

static void test_separate_lines_or_one_handover_are_not_contention(void)
{
    g_autoptr(Scene) apart = two_writers(64, 4);
    g_autoptr(Scene) handed_over = two_writers(8, 2);
    Scene *scenes[] = { apart, handed_over };

    for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
        const Finding *first = scene_report(scenes[i], &(ReportOptions){ 0 })->findings->pdata[0];

        g_assert_cmpint(first->cause, ==, CAUSE_THROUGHPUT);
    }
}

static void test_a_wide_load_after_a_narrow_store_is_blocked(void)
{
    g_autoptr(Scene) scene = plain_loop("mov [rdi], al; mov eax, [rdi]; add eax, 7; dec rsi; jnz 0",
                                        (uint64_t[]){ DATA, DATA }, 2);
    const Finding *finding = scene_expect(scene, 1, CAUSE_STORE_FORWARD);

    g_assert_cmpuint(related(finding, ROLE_BLOCKING_STORE), ==, 0);
    assert_says(finding, "recent 1-byte store");
}

static void test_a_store_across_a_page_is_a_split(void)
{
    g_autoptr(Scene) scene = plain_loop("mov [rdi], rax; mov [rbx], rax; dec rsi; jnz 0",
                                        (uint64_t[]){ DATA + 4092, DATA + 9 }, 2);

    assert_says(scene_expect(scene, 0, CAUSE_SPLIT_ACCESS), "page boundary");
}

static void test_subnormal_values_are_named_only_where_they_are_slow(void)
{
    g_autoptr(Scene) scene = plain_loop("mulsd xmm0, xmm1; inc rax; dec rsi; jnz 0", NULL, 1);

    for (guint i = 0; i < scene->trace->steps->len; i += 4)
        g_array_index(scene->trace->steps, Step, i).flags |= STEP_DENORMAL;
    assert_says(scene_expect(scene, 0, CAUSE_DENORMAL), "100% of its executions");
    scene->profile->machine.denormal_cycles = 0;
    scene_expect(scene, 0, CAUSE_LATENCY);
}

static void test_a_serialising_instruction_is_microcode(void)
{
    g_autoptr(Scene) scene = plain_loop("rdtsc; add rbx, rax; dec rsi; jnz 0", NULL, 1);

    scene_expect(scene, 0, CAUSE_MICROCODE);
}

static void test_jumps_within_one_cache_set_wait_for_fetch(void)
{
    g_autoptr(GString) code = g_string_new("nop; jmp 0; ud2");

    for (int i = 1; i < 16; i++)
        g_string_append(code, "; nop; jmp 0; ud2");
    g_autoptr(Scene) scene = scene_new(code->str);
    for (SiteId site = 0; site < scene->profile->sites->len; site++)
        profile_site(scene->profile, site)->elf_addr = site / 3 * 4096 + site % 3;
    for (SiteId i = 0; i < TRIPS; i++)
        scene_run(scene, i % 16 * 3, i % 16 * 3 + 1, NULL);
    scene_sample(scene, 7, SAMPLE_SKIDDED, 1000);
    scene_expect(scene, 4, CAUSE_FRONTEND);
}

static void test_kernel_time_stays_on_its_instruction(void)
{
    g_autoptr(Scene) scene = scene_new("mov [rdi], rax; mov eax, 1; syscall; ret");

    scene_sample(scene, 0, SAMPLE_FAULT, 300);
    scene_expect(scene, 0, CAUSE_PAGE_FAULT);
    scene_sample(scene, 2, SAMPLE_SYSCALL, 600);
    scene_sample(scene, 3, SAMPLE_SKIDDED, 100);
    const Finding *finding = scene_expect(scene, 2, CAUSE_SYSCALL);
    g_assert_cmpfloat_with_epsilon(finding->share, 0.7, 1e-9);
    assert_says(finding, "write()");
}

static void test_windows_that_never_overlap_still_give_the_size_of_a_swept_array(void)
{
    g_autoptr(Scene) scene = scene_new("add rax, [rcx]; add rcx, 64; jnz 0");

    for (uint64_t window = 0; window < 8; window++) {
        for (uint64_t i = 0; i < 1000; i++)
            scene_run(scene, 0, 2, (uint64_t[]){ DATA + window * MIB / 2 + i * 64 });
        scene_end_window(scene, 0);
    }
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    profile_add_region(scene->profile, (Region){ 0, DATA, DATA + 8 * MIB, .huge_pages = false });
    const Finding *finding = scene_expect(scene, 0, CAUSE_CACHE_MISS);
    assert_says(finding, "over between 3.6 MiB and 8 MiB");
    assert_says(finding, "second-level cache");
}

static void test_a_few_pages_more_than_the_tlb_holds_are_no_tlb_miss(void)
{
    g_autoptr(Scene) scene = scene_new("mov rax, [rax]; dec rsi; jnz 0");

    for (int i = 1; i <= 64 * 300; i++) {
        scene_run(scene, 0, 2, (uint64_t[]){ random_line(scene, UINT64_C(2200) * 4096) });
        if (i % 300 == 0)
            scene_end_window(scene, 0);
    }
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    scene_expect(scene, 0, CAUSE_CACHE_MISS);
}

static void test_a_chain_of_locked_updates_is_not_store_forwarding(void)
{
    g_autoptr(Scene) scene =
        plain_loop("lock add qword ptr [rdi], 1; dec rsi; jnz 0", (uint64_t[]){ DATA }, 1);

    scene->profile->machine.lock_cycles = 6;
    g_assert_null(strstr(scene_expect(scene, 0, CAUSE_ATOMIC)->explanation, "forwarding"));
}

static void test_two_windows_from_one_long_rep_do_not_shrink_a_footprint(void)
{
    g_autoptr(Scene) scene = scene_new("rep stosb; mov rax, [rbx+rcx*8]; add rdx, rax; jnz 0");

    for (guint32 window = 0; window < 12; window++) {
        g_rand_set_seed(scene->random, MAX(window, 1));
        if (window < 2) {
            scene_run(scene, 0, 0, (uint64_t[]){ DATA + 64 * MIB });
            g_array_index(scene->trace->accesses, Access, 0).size = 8 * MIB;
        }
        for (int i = 0; i < TRIPS; i++)
            scene_run(scene, 1, 3, (uint64_t[]){ random_line(scene, 64 * MIB) });
        scene_end_window(scene, 0);
    }
    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    // A cache that keeps 8 MiB misses so often over 50 to 80 MiB.
    g_assert_true(g_regex_match_simple("(8[4-9]|90)% of its accesses miss the last-level",
                                       scene_expect(scene, 1, CAUSE_CACHE_MISS)->explanation, 0,
                                       0));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/causes/missing-load-blamed",
                    test_a_missing_load_is_blamed_with_its_footprint_and_name);
    g_test_add_func("/causes/missing-store-found",
                    test_a_missing_store_is_found_behind_an_innocent_lock);
    g_test_add_func("/causes/wait-late-prefetch",
                    test_a_wait_for_a_late_prefetch_belongs_to_the_load);
    g_test_add_func("/causes/few-lines-many", test_few_lines_on_many_pages_are_a_tlb_miss);
    g_test_add_func("/causes/heat-after-coin", test_heat_after_a_coin_toss_goes_to_the_branch);
    g_test_add_func("/causes/repeating-pattern-not", test_a_repeating_pattern_is_not_a_mispredict);
    g_test_add_func("/causes/chain-latency-names", test_a_chain_is_latency_and_names_its_links);
    g_test_add_func("/causes/independent-work-one",
                    test_independent_work_on_one_unit_is_throughput);
    g_test_add_func("/causes/divide-blamed-consumer", test_a_divide_is_blamed_for_its_consumer);
    g_test_add_func("/causes/lock-blamed-instruction",
                    test_a_lock_is_blamed_for_the_instruction_after_it);
    g_test_add_func("/causes/neighbouring-words-two",
                    test_neighbouring_words_of_two_threads_are_false_sharing);
    g_test_add_func("/causes/separate-lines-or",
                    test_separate_lines_or_one_handover_are_not_contention);
    g_test_add_func("/causes/wide-load-after", test_a_wide_load_after_a_narrow_store_is_blocked);
    g_test_add_func("/causes/store-across-page", test_a_store_across_a_page_is_a_split);
    g_test_add_func("/causes/subnormal-values-named",
                    test_subnormal_values_are_named_only_where_they_are_slow);
    g_test_add_func("/causes/serialising-instruction-microcode",
                    test_a_serialising_instruction_is_microcode);
    g_test_add_func("/causes/jumps-within-one", test_jumps_within_one_cache_set_wait_for_fetch);
    g_test_add_func("/causes/kernel-time-stays", test_kernel_time_stays_on_its_instruction);
    g_test_add_func("/causes/prefetch-buffers",
                    test_a_wait_for_buffers_that_prefetches_hold_belongs_to_the_load);
    g_test_add_func("/causes/stream-keeps-up",
                    test_a_stream_that_keeps_up_with_a_chain_is_not_blamed);
    g_test_add_func("/causes/longer-miss",
                    test_a_miss_that_is_longer_than_modelled_is_not_spread_over_cheap_work);
    g_test_add_func("/causes/pointer-chase", test_a_pointer_chase_is_not_told_to_prefetch);
    g_test_add_func("/causes/reused-line",
                    test_a_line_that_each_new_thread_reuses_is_not_contended);
    g_test_add_func("/causes/calls", test_the_cost_of_calls_is_met_by_inlining);
    g_test_add_func("/causes/swept-array",
                    test_windows_that_never_overlap_still_give_the_size_of_a_swept_array);
    g_test_add_func("/causes/just-over-the-tlb",
                    test_a_few_pages_more_than_the_tlb_holds_are_no_tlb_miss);
    g_test_add_func("/causes/lock-chain", test_a_chain_of_locked_updates_is_not_store_forwarding);
    g_test_add_func("/causes/repeated-window",
                    test_two_windows_from_one_long_rep_do_not_shrink_a_footprint);
    return g_test_run();
}
