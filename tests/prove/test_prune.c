// Which of a line's instructions a pruned trace keeps.
#include "prove/bench.h"
#include "prove/timing/prune.h"

// Runs through the first `count` instructions with every register at 8. Those from `first` to
// `last` are the line.
static char *pruned(const void *code, guint count, guint first, guint last, bool with_callees)
{
    g_autoptr(GArray) insns = range_decode(code, FUNCTION_BYTES, (uintptr_t)code);
    g_autoptr(GArray) steps = g_array_new(false, true, sizeof(LinearStep));
    g_autoptr(GArray) states = g_array_new(false, true, sizeof(StubRegisters));
    g_autoptr(GHashTable) line = g_hash_table_new(NULL, NULL);
    GString *text = g_string_new("");

    g_array_set_size(steps, count);
    g_array_set_size(states, count + 1);
    for (guint i = 0; i <= count; i++) {
        for (unsigned reg = INSN_REG_GPR; reg < INSN_REG_VECTOR; reg++)
            registers_set(&g_array_index(states, StubRegisters, i), reg, 8);
    }
    for (guint i = 0; i < count; i++) {
        LinearStep *step = &g_array_index(steps, LinearStep, i);

        step->runtime_addr = range_insn(insns, (int)i)->runtime_addr;
        memcpy(step->bytes, range_insn(insns, (int)i)->bytes, sizeof step->bytes);
        if (i >= first && i <= last)
            g_hash_table_add(line, GSIZE_TO_POINTER(step->runtime_addr));
    }
    g_autoptr(GArray) kept = prune_steps(steps, states, &(LineWork){ line, 0, with_callees });

    for (guint i = 0; i < kept->len; i++) {
        const uint8_t *bytes = g_array_index(kept, LinearStep, i).bytes;

        g_string_append_printf(text, "%s; ",
                               insn_format(bytes, INSN_MAX_BYTES, 64, 0, SYNTAX_INTEL).text);
    }
    return g_string_free(text, false);
}

#define assert_pruned(expected, ...)                  \
    do {                                              \
        g_autofree char *found = pruned(__VA_ARGS__); \
        g_assert_cmpstr(found, ==, expected);         \
    } while (0)

static void test_results_become_constants(void)
{
    assert_pruned("mov rax, 0x8; add rdx, rax; ",
                  CODE("imul rax, rbx\nimul rax, rax\nadd rdx, rax"), 3, 0, 1, false);
}

static void test_flags_that_are_used_keep_their_instruction(void)
{
    assert_pruned("mov rax, 0x8; cmp rax, rbx; adc rdx, rdx; ",
                  CODE("imul rax, rax\ncmp rax, rbx\nadc rdx, rdx"), 3, 0, 1, false);
}

static void test_a_store_stays_if_it_is_read_or_is_the_last(void)
{
    const void *code = CODE("mov [rbx], rax\nmov [rbx], rcx\nmov rsi, [rbx]\nmov [rbx], rdx");

    assert_pruned("mov [rbx], rcx; mov rsi, [rbx]; mov [rbx], rdx; ", code, 4, 0, 1, false);
    assert_pruned("mov [rbx], rdx; mov rsi, 0x8; ", code, 4, 0, 3, false);
}

// The store stands for a later call, which overwrites the return address.
static void test_a_call_goes_with_its_return_or_with_all_its_callee(void)
{
    const void *code = CODE("call 1f\n1: mov rax, rbx\nret\nmov [rbx-8], rcx");

    assert_pruned("mov rax, rbx; mov [rbx-0x8], rcx; mov rsp, 0x8; ", code, 4, 0, 0, false);
    assert_pruned("mov [rbx-0x8], rcx; mov rax, 0x8; mov rsp, 0x8; ", code, 4, 0, 0, true);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/prune/results-become-constants", test_results_become_constants);
    g_test_add_func("/prune/flags-that-are-used-keep-their-instruction",
                    test_flags_that_are_used_keep_their_instruction);
    g_test_add_func("/prune/a-store-stays-if-it-is-read-or-is-the-last",
                    test_a_store_stays_if_it_is_read_or_is_the_last);
    g_test_add_func("/prune/a-call-goes-with-its-return-or-with-all-its-callee",
                    test_a_call_goes_with_its_return_or_with_all_its_callee);
    return g_test_run();
}
