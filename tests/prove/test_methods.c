// Training, and linear and pruned traces. Each checks that it ends in the program's
// own state, so a reading is the proof; no test here depends on a time.
#include "prove/bench.h"

#include <signal.h>
#include <sys/mman.h>

#define TABLE_ADDR 0x200000000000

static ExperimentProblem train(const Trial *trial, Reading *reading)
{
    return trial_training(trial, false, reading);
}

static void test_training_follows_the_program(void)
{
    const void *code = LOOP("test byte ptr [rbx+r14], 1\njz 2f\nadd [rbx], r15\n2:", "");

    g_assert_cmpint(try_with(train, VARIANT_SAME, code, 1), ==, PROBLEM_NONE);
}

#define assert_trace_ends(problem, code, index) \
    g_assert_cmpint(try_with(trial_linear, VARIANT_SAME, code, index), ==, problem)

static void test_a_linear_trace_takes_each_kind_of_branch(void)
{
    assert_trace_ends(PROBLEM_NONE, LOOP("test r14, 0x40\njz 2f\nadd [rbx+r14], r15\n2:", ""), 1);
    assert_trace_ends(PROBLEM_NONE,
                      LOOP("lea rax, [rip+2f]\nlea rdx, [rip+3f]\ntest r14, 0x80\ncmovz rax, rdx\n"
                           "jmp rax\n2: add rsi, r15\n3:",
                           ""),
                      4);
    assert_trace_ends(PROBLEM_NONE,
                      LOOP("call 2f\njmp 3f\n2: add rdx, [rsp]\nadd rsi, 1\nret\n3:", ""), 4);
    assert_trace_ends(PROBLEM_NONE, LOOP("test r14, 0x40\njz 2f\nmov ecx, 3\n3: loop 3b\n2:", ""),
                      1);
}

static void test_a_linear_trace_keeps_string_and_relative_operands(void)
{
    assert_trace_ends(PROBLEM_NONE,
                      LOOP("test r14, 0x40\njz 2f\nlea rdi, [rbx+r14]\nmov eax, r15d\nmov ecx, 9\n"
                           "rep stosb\n2: lea rsi, [rip+1b]\nadd rdx, rsi",
                           ""),
                      1);
}

// The line is the changed instruction and all that follows it.
static ExperimentProblem prune(const Trial *trial, Reading *reading)
{
    g_autoptr(GHashTable) line = g_hash_table_new(NULL, NULL);
    Trial pruning = *trial;

    for (uint64_t offset = 0; offset < FUNCTION_BYTES; offset++)
        g_hash_table_add(line, GSIZE_TO_POINTER(trial->runtime_addr + offset));
    pruning.work = (LineWork){ line, 0, true };
    return trial_linear(&pruning, reading);
}

static void test_a_pruned_trace_ends_in_the_state_of_the_whole_one(void)
{
    const void *loops[] = {
        LOOP("add rdx, rax\nimul rax, r15\nadd al, dl\nadc rsi, rax", ""),
        LOOP("mov rcx, [rbx]\nmov [rbx], r15\nadd [rbx], rcx\nmov [rbx+1], dl\nadd rdx, [rbx]", ""),
        LOOP("add rdx, rsi\nadd rsi, 1000\ncall 2f\njmp 3f\n2: push rdx\nadd rsi, [rsp+8]\npop "
             "rdi\nret\n3:",
             ""),
        LOOP("paddq xmm0, xmm1\nmovq xmm1, r15\nmovq rax, xmm0\nmovups [rbx+r14], xmm1", ""),
        LOOP("add rdx, [rbx]\nlea rdi, [rbx]\nmov eax, r15d\nmov ecx, 9\nrep stosb", ""),
    };

    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        g_assert_cmpint(try_with(prune, VARIANT_SAME, loops[i], 1), ==, PROBLEM_NONE);
}

static void test_code_that_never_repeats_gets_no_linear_trace(void)
{
    assert_trace_ends(PROBLEM_UNREPEATABLE,
                      LOOP("test r14, 0x40\njz 2f\n2: rdtsc\nadd rdi, rax", ""), 1);
}

// The subject is forked from this process, and so has the mapping too.
static uint8_t *map_table(size_t size)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    uint8_t *table = mmap((void *)TABLE_ADDR, size, PROT_READ | PROT_WRITE, flags, -1, 0);

    g_assert_true(table != MAP_FAILED);
    madvise(table, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        table[at] = 1;
    return table;
}

// The loop reads every second line of the table's first `bytes`, again and again.
static ReplayLines survey_sweep(uint64_t bytes, uint64_t executions)
{
    const void *code = CODE("mov rsi, " G_STRINGIFY(
        TABLE_ADDR) "\n1: add rax, [rsi+r14]\nadd r14, 128\nand r14, [rsi+8]\njmp 1b");
    g_autoptr(GArray) insns = range_decode(code, FUNCTION_BYTES, (uintptr_t)code);
    g_autoptr(Patch) patch = patch_new(VARIANT_PREFETCH);
    uint8_t *table = map_table(bytes);
    PatchRun run = { 1, executions, .limit_ns = TRIAL_LIMIT_NS, .flags = RUN_SURVEY };
    g_auto(Bench) bench;

    memcpy(table + 8, &(uint64_t){ bytes - 1 }, sizeof bytes);
    bench_init(&bench, code);
    munmap(table, bytes);
    patch_add(patch, insns, range_insn(insns, 1)->runtime_addr);
    g_autoptr(InstalledPatch) installed =
        installed_new(bench.loaded, patch, (Pass[]){ PASS_COUNT, PASS_RECORD }, 2);

    g_assert_true(installed_run(installed, &run, 1) && run.complete);
    return run.outcome.lines;
}

static void test_a_survey_counts_the_lines_of_each_half_and_of_both(void)
{
    ReplayLines again = survey_sweep(1 << 16, 4096), wrapping = survey_sweep(1 << 20, 10000);

    g_assert_true(again.first == 512 && again.second == 512 && again.both == 512);
    g_assert_true(wrapping.first == 5000 && wrapping.second == 5000);
    g_assert_cmpuint(wrapping.both, ==, 10000 - 8192);
}

// How a replay ends that starts beside a writable, executable page with a `ret` in it.
static ReplayRun run_beside_executable_data(const void *code)
{
    uint8_t *table = map_table(4096);
    g_auto(Bench) bench;

    *table = 0xc3;
    g_assert_no_errno(mprotect(table, 4096, PROT_READ | PROT_WRITE | PROT_EXEC));
    bench_init(&bench, code);
    munmap(table, 4096);
    return bench.loaded->native;
}

static void test_executable_memory_can_be_written_or_run_but_not_both(void)
{
#define AT_TABLE(body) CODE("mov rsi, " G_STRINGIFY(TABLE_ADDR) "\n1: " body "\njmp 1b")
    ReplayRun both = run_beside_executable_data(AT_TABLE("add [rsi+8], rsi\ncall rsi"));

    g_assert_cmpint(run_beside_executable_data(AT_TABLE("add [rsi+8], rsi")).signal, ==, SIGALRM);
    g_assert_cmpint(run_beside_executable_data(AT_TABLE("call rsi")).signal, ==, SIGALRM);
    g_assert_cmpint(both.signal, ==, SIGSEGV);
    g_assert_cmpuint(both.rewind_bytes, <, 1 << 20);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/method/survey", test_a_survey_counts_the_lines_of_each_half_and_of_both);
    g_test_add_func("/method/training-follows-the-program", test_training_follows_the_program);
    g_test_add_func("/method/a-linear-trace-takes-each-kind-of-branch",
                    test_a_linear_trace_takes_each_kind_of_branch);
    g_test_add_func("/method/a-linear-trace-keeps-string-and-relative-operands",
                    test_a_linear_trace_keeps_string_and_relative_operands);
    g_test_add_func("/method/a-pruned-trace-ends-in-the-state-of-the-whole-one",
                    test_a_pruned_trace_ends_in_the_state_of_the_whole_one);
    g_test_add_func("/method/code-that-never-repeats-gets-no-linear-trace",
                    test_code_that_never_repeats_gets_no_linear_trace);
    g_test_add_func("/method/executable-memory-can-be-written-or-run-but-not-both",
                    test_executable_memory_can_be_written_or_run_but_not_both);
    return g_test_run();
}
