// Which instructions get timed on the host. The times themselves vary, so none is asserted.
#include "support/scene.h"
#include "target/host/insn_timer.h"

static void assert_timed(const char *code, const char *expected)
{
    g_autoptr(Scene) scene = scene_new(code);
    g_autoptr(GString) timed = g_string_new("");

    scene_sample(scene, 1, SAMPLE_SKIDDED, 100);
    insn_timer_run(scene->profile);
    for (guint i = 0; i < scene->profile->timings->len; i++) {
        InsnTiming timing = g_array_index(scene->profile->timings, InsnTiming, i);

        g_assert_cmpfloat(timing.cycles, >, 0);
        g_string_append_printf(timed, "%u", timing.site);
    }
    g_assert_cmpstr(timed->str, ==, expected);
}

static void test_any_memory_operand_is_moved_to_scratch_memory(void)
{
    assert_timed("bts [rsi+rdi*8+0x12345678], rbx; maxps xmm3, [rip+0x1000]; xor rsi, fs:[0x28];"
                 "shld rbp, r12, cl",
                 "0123");
}

static void test_what_could_harm_the_caller_is_not_run(void)
{
    assert_timed("syscall; xor rsp, rax; push rax; div rcx; rep stosb; fsin; hlt; bswap eax", "7");
}

// A core either lacks movdir64b or faults on its destination, which a probe sets to a small number.
static void test_an_instruction_that_faults_costs_only_its_own_timing(void)
{
    assert_timed("bswap eax; movdir64b rax, [rbx]; rol rax, cl", "02");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/insn-timer/memory", test_any_memory_operand_is_moved_to_scratch_memory);
    g_test_add_func("/insn-timer/refused", test_what_could_harm_the_caller_is_not_run);
    g_test_add_func("/insn-timer/fault", test_an_instruction_that_faults_costs_only_its_own_timing);
    return g_test_run();
}
