// Each variant must leave the program's state as the original does. trial_patched() checks that, so
// a reading is the proof. The one test of gains has margins that no host or load comes near.
#include "prove/bench.h"
#include "support/scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static ExperimentProblem try_variant(VariantKind kind, const void *code, unsigned index)
{
    return try_with(trial_patched, kind, code, index);
}

#define assert_same_state(kind, code) g_assert_cmpint(try_variant(kind, code, 0), ==, PROBLEM_NONE)

static void test_a_load_from_the_stream_gets_the_same_value(void)
{
    assert_same_state(VARIANT_HIT,
                      LOOP("mov rax, [rbx+r14+8]", "add rdx, rax\nadd rdx, [rbx+r14+16]"));
    assert_same_state(VARIANT_HIT, LOOP("cmp byte ptr [rbx+r14*2+1], 9", "adc rdx, rdx"));
    assert_same_state(VARIANT_HIT, LOOP("paddd xmm1, [rbx+r14]", ""));
    assert_same_state(VARIANT_HIT,
                      LOOP("movzx eax, word ptr [rsp+2]", "add rdx, rax\nmov [rsp], r15"));
}

static void test_a_jump_through_the_stream_goes_to_the_same_place(void)
{
    const void *code = CODE("lea rax, [rip+2f]\nmov [rbx], rax\n"
                            "1: jmp [rbx]\nud2\n2: add rdx, r15\nadd r15, 1\njmp 1b");

    g_assert_cmpint(try_variant(VARIANT_HIT, code, 2), ==, PROBLEM_NONE);
}

static void test_a_store_that_is_never_read_may_be_lost(void)
{
    assert_same_state(VARIANT_HIT, LOOP("mov [rbx+r14], r15", ""));
    assert_same_state(VARIANT_HIT, LOOP("xadd [rbx+r14+60], rax", "add rdx, rax"));
}

static void test_a_variant_that_changes_a_register_is_thrown_away(void)
{
    const void *code = LOOP("mov [rbx+r14], r15", "add rdx, [rbx+r14]");

    g_assert_cmpint(try_variant(VARIANT_HIT, code, 0), ==, PROBLEM_DIVERGED);
}

static void test_a_variant_that_changes_only_memory_is_thrown_away(void)
{
    const void *code = LOOP("mov [rbx], r15", "mov rax, [rbx]\nmov [rbx+64], rax\nxor eax, eax");

    g_assert_cmpint(try_variant(VARIANT_HIT, code, 0), ==, PROBLEM_DIVERGED);
}

static void test_a_variant_that_changes_only_a_vector_is_thrown_away(void)
{
    const void *code = LOOP("mov [rbx], r15", "paddq xmm2, [rbx]");

    g_assert_cmpint(try_variant(VARIANT_HIT, code, 0), ==, PROBLEM_DIVERGED);
}

static void test_a_variant_that_loops_or_crashes_is_thrown_away(void)
{
    const void *waits = LOOP("mov [rbx], r15", "2: cmp [rbx], r15\njne 2b");
    const void *crashes =
        LOOP("mov [rbx], rbx", "mov rax, [rbx]\nmov rax, [rax]\nnot qword ptr [rbx]");

    g_assert_cmpint(try_variant(VARIANT_HIT, waits, 0), ==, PROBLEM_DIVERGED);
    g_assert_cmpint(try_variant(VARIANT_HIT, crashes, 0), ==, PROBLEM_DIVERGED);
}

static void test_code_that_never_repeats_gets_no_reading(void)
{
    const void *code = LOOP("imul rsi, r15", "rdtsc\nadd rdi, rax");

    g_assert_cmpint(try_variant(VARIANT_CUT, code, 0), ==, PROBLEM_UNREPEATABLE);
}

static void test_cheap_results_are_the_same(void)
{
    assert_same_state(VARIANT_CHEAP, LOOP("mul rsi", "add rax, r15\nadd rdi, rdx"));
    assert_same_state(VARIANT_CHEAP, LOOP("imul eax, [rbx+r14]", "add eax, 3"));
    assert_same_state(VARIANT_CHEAP, LOOP("pop rax", "add rax, r15\npush rax"));
    assert_same_state(VARIANT_CHEAP,
                      LOOP("divsd xmm0, xmm1", "cvtsi2sd xmm1, r15\naddsd xmm0, xmm1"));
    assert_same_state(VARIANT_CHEAP, LOOP("sqrtps xmm0, xmm1", "movq xmm1, r15\npaddd xmm2, xmm0"));
}

static void test_copies_change_together_wherever_they_are_entered(void)
{
    const void *code =
        CODE("nop\n1: imul rax, r15\n2: imul rax, r15\nimul rax, r15\n"
             "add r15, 1\nadd rax, r15\ntest r15, 4\njz 1b\ncall 3f\njmp 2b\n3: ret");

    g_assert_cmpint(try_variant(VARIANT_CHEAP, code, 1), ==, PROBLEM_NONE);
    assert_same_state(VARIANT_CHEAP, LOOP("mulps xmm0, xmm1\nmulps xmm0, xmm1", "movq xmm0, r15"));
}

static void test_wide_results_are_the_same(void)
{
    if (!__builtin_cpu_supports("avx2")) {
        g_test_skip("needs AVX2");
        return;
    }
    assert_same_state(VARIANT_CHEAP, LOOP("vpmulld ymm0, ymm1, ymm2",
                                          "vpaddd ymm1, ymm0, [rbx+r14]\nvmovdqu ymm2, [rbx]"));
    assert_same_state(VARIANT_HIT, LOOP("vpaddd ymm1, ymm1, [rbx+r14+4]", ""));
    if (__builtin_cpu_supports("avx512f"))
        assert_same_state(VARIANT_CHEAP,
                          LOOP("vpmulld zmm17, zmm17, zmm2",
                               "vpaddd zmm17, zmm17, [rbx+r14]\nvmovdqu32 zmm2, [rbx]"));
}

static void test_the_other_variants_change_no_state(void)
{
    assert_same_state(VARIANT_PREFETCH, LOOP("add [rbx+r14], r15", ""));
    assert_same_state(VARIANT_CUT, LOOP("adc rax, r15", "adc rdx, rax"));
    assert_same_state(VARIANT_SINGLE, LOOP("add eax, r15d", "adc rdx, rax"));
    assert_same_state(VARIANT_SINGLE, LOOP("cmp rax, r14", "adc rax, rax"));
    assert_same_state(VARIANT_UNLOCK, LOOP("lock xadd [rbx+r14], rax", ""));
    assert_same_state(VARIANT_UNLOCK, LOOP("xchg [rbx+r14], eax", ""));
    assert_same_state(VARIANT_UNLOCK, LOOP("mfence", ""));
}

// The time-stamp counter and the processor's number differ between runs, and are replayed.
static void test_an_instruction_that_is_skipped_gives_its_recorded_results(void)
{
    assert_same_state(VARIANT_SKIP, LOOP("rdtscp", "add rdi, rax\nadd rsi, rcx"));
    assert_same_state(VARIANT_SKIP, LOOP("pause", "add rdi, r15"));
    g_assert_cmpint(
        try_variant(VARIANT_SKIP, LOOP("mov eax, 1\ncpuid", "add rdi, rbx\nadd rsi, rdx"), 1), ==,
        PROBLEM_NONE);
    g_assert_cmpint(try_variant(VARIANT_SKIP,
                                LOOP("lea rdi, [rbx+r14]\nmov ecx, 40\nmov eax, r15d\nrepne scasb",
                                     "add rdx, rcx"),
                                3),
                    ==, PROBLEM_NONE);
}

static void test_an_overlapping_copy_writes_the_same_bytes(void)
{
    const void *code =
        LOOP("lea rsi, [rbx+r14]\nlea rdi, [rsi+3]\nmov ecx, 50\nrep movsb", "add [rbx+r14], r15");

    g_assert_cmpint(try_variant(VARIANT_COPY, code, 3), ==, PROBLEM_NONE);
}

static void test_code_between_calls_is_entered_and_left(void)
{
    const void *code =
        CODE("1: imul rax, r15\ncall 3f\n2: add r15, 1\ntest r15, 3\njz 1b\ncall 3f\n"
             "jmp 2b\n3: add rax, 7\nret");

    g_assert_cmpint(try_variant(VARIANT_CHEAP, code, 0), ==, PROBLEM_NONE);
    g_assert_cmpint(try_variant(VARIANT_SINGLE, code, 7), ==, PROBLEM_NONE);
}

static void test_a_result_whose_flags_are_used_is_refused(void)
{
    const void *code = LOOP("imul rax, r15", "jo 1b");
    g_autoptr(GArray) insns = range_decode(code, FUNCTION_BYTES, (uintptr_t)code);
    g_autoptr(Patch) patch = patch_new(VARIANT_CHEAP);

    g_assert_cmpint(patch_add(patch, insns, (uintptr_t)code), ==, PATCH_FLAGS_USED);
}

// A square root takes 13 cycles or more on any x86 core, and its cheap stand-in two at most.
static void test_only_the_slow_link_of_a_chain_gains(void)
{
    const void *code =
        CODE("mov eax, 3\ncvtsi2sd xmm1, eax\nmovapd xmm0, xmm1\n1: addsd xmm0, xmm1\n"
             "sqrtsd xmm0, xmm0\nsqrtsd xmm0, xmm0\nsqrtsd xmm0, xmm0\njmp 1b");

    g_assert_cmpfloat(gain_with(trial_patched, VARIANT_CHEAP, code, 4), >, 0.5);
    g_assert_cmpfloat(gain_with(trial_patched, VARIANT_CHEAP, code, 3), <, 0.25);
}

static int ending_of(const void *code)
{
    g_auto(Bench) bench;

    bench_init(&bench, code);
    g_assert_no_error(bench.loaded->replay->failure);
    return bench.loaded->native.signal;
}

static void test_a_replay_ends_when_it_crashes_or_loops(void)
{
    g_assert_cmpint(ending_of(CODE("xor eax, eax\nmov [rax], rax")), ==, SIGSEGV);
    g_assert_cmpint(ending_of(CODE("1: mov [rip+1b], al")), ==, SIGSEGV);
    g_assert_cmpint(ending_of(CODE("xor esp, esp\nud2")), ==, SIGILL);
    g_assert_cmpint(ending_of(CODE("1: jmp 1b")), ==, SIGALRM);
}

static void test_a_replay_makes_no_system_call(void)
{
    g_assert_cmpint(ending_of(CODE("mov eax, 39")), ==, SIGSYS);  // getpid
    g_assert_cmpint(ending_of(CODE("mov eax, 231")), ==, SIGSYS); // exit_group
    // A futex may be woken, but not waited for.
    g_assert_cmpint(ending_of(CODE("mov eax, 202\nmov rdi, rbx\nmov esi, 128\nsyscall\nud2")), ==,
                    SIGSYS);
    g_assert_cmpint(ending_of(CODE("mov eax, 202\nmov rdi, rbx\nmov esi, 129\nsyscall\nud2")), ==,
                    SIGILL);
    // A write to the sandbox's own socket is said to succeed, and would garble its next reply.
    g_assert_cmpint(ending_of(CODE("mov eax, 1\nxor edi, edi\nmov rsi, rbx\nmov edx, 5\nsyscall\n"
                                   "cmp eax, 5\n1: je 1b\nud2")),
                    ==, SIGALRM);
}

// The subject is forked from this process, and so has the descriptor too. The code traps unless it
// reads the file's bytes in order, from its position on, in each of the runs.
static void test_a_replay_reads_on_in_an_open_file(void)
{
    const char *path = scratch_write("input", "abcde");
    enum { INPUT_FD = 30 };

    int fd = open(path, O_RDONLY);

    g_assert_cmpint(dup2(fd, INPUT_FD), ==, INPUT_FD);
    lseek(fd, 2, SEEK_SET);
    g_assert_cmpint(
        ending_of(
            CODE("mov r12d, 'c'\n1: xor eax, eax\nmov edi, 30\nmov rsi, rbx\nmov edx, 1\nsyscall\n"
                 "cmp [rbx], r12b\njne 3f\ninc r12d\ncmp r12d, 'f'\njne 1b\n2: jmp 2b\n3: ud2")),
        ==, SIGALRM);
    g_assert_cmpint(
        ending_of(CODE("xor eax, eax\nmov edi, 30\nmov rsi, rbx\nmov edx, 4\nsyscall\nud2")), ==,
        SIGSYS);
    g_assert_cmpint(
        ending_of(CODE("xor eax, eax\nmov edi, 30\nxor esi, esi\nmov edx, 1\nsyscall\nud2")), ==,
        SIGSEGV);
    g_assert_cmpint(lseek(fd, 0, SEEK_CUR), ==, 2);
    close(INPUT_FD);
    close(fd);
}

int main(int argc, char **argv)
{
    scratch_test_init(&argc, &argv);
    g_test_add_func("/variant/a-load-from-the-stream-gets-the-same-value",
                    test_a_load_from_the_stream_gets_the_same_value);
    g_test_add_func("/variant/a-jump-through-the-stream-goes-to-the-same-place",
                    test_a_jump_through_the_stream_goes_to_the_same_place);
    g_test_add_func("/variant/a-store-that-is-never-read-may-be-lost",
                    test_a_store_that_is_never_read_may_be_lost);
    g_test_add_func("/variant/a-variant-that-changes-a-register-is-thrown-away",
                    test_a_variant_that_changes_a_register_is_thrown_away);
    g_test_add_func("/variant/a-variant-that-changes-only-memory-is-thrown-away",
                    test_a_variant_that_changes_only_memory_is_thrown_away);
    g_test_add_func("/variant/a-variant-that-changes-only-a-vector-is-thrown-away",
                    test_a_variant_that_changes_only_a_vector_is_thrown_away);
    g_test_add_func("/variant/a-variant-that-loops-or-crashes-is-thrown-away",
                    test_a_variant_that_loops_or_crashes_is_thrown_away);
    g_test_add_func("/variant/code-that-never-repeats-gets-no-reading",
                    test_code_that_never_repeats_gets_no_reading);
    g_test_add_func("/variant/cheap-results-are-the-same", test_cheap_results_are_the_same);
    g_test_add_func("/variant/wide-results-are-the-same", test_wide_results_are_the_same);
    g_test_add_func("/variant/the-other-variants-change-no-state",
                    test_the_other_variants_change_no_state);
    g_test_add_func("/variant/an-overlapping-copy-writes-the-same-bytes",
                    test_an_overlapping_copy_writes_the_same_bytes);
    g_test_add_func("/variant/code-between-calls-is-entered-and-left",
                    test_code_between_calls_is_entered_and_left);
    g_test_add_func("/variant/a-result-whose-flags-are-used-is-refused",
                    test_a_result_whose_flags_are_used_is_refused);
    g_test_add_func("/variant/a-replay-ends-when-it-crashes-or-loops",
                    test_a_replay_ends_when_it_crashes_or_loops);
    g_test_add_func("/variant/a-replay-makes-no-system-call", test_a_replay_makes_no_system_call);
    g_test_add_func("/variant/copies-change-together",
                    test_copies_change_together_wherever_they_are_entered);
    g_test_add_func("/variant/only-the-slow-link-of-a-chain-gains",
                    test_only_the_slow_link_of_a_chain_gains);
    g_test_add_func("/variant/an-instruction-that-is-skipped-gives-its-recorded-results",
                    test_an_instruction_that_is_skipped_gives_its_recorded_results);
    g_test_add_func("/variant/a-replay-reads-on-in-an-open-file",
                    test_a_replay_reads_on_in_an_open_file);
    return g_test_run();
}
