// The translator's output, checked without running it: any host can test AVX-512 this way.
#include "arch/x86/translate/logged.h"

#include <glib.h>

#define CACHE_ADDR UINT64_C(0x200000000000)
#define SLOTS_ADDR (CACHE_ADDR - 0x1000)
#define FAR_ADDR UINT64_C(0x7f0000001000)
#define NEAR_ADDR (CACHE_ADDR + 0x100000)

typedef struct {
    uint8_t bytes[LOGGED_MAX_CODE_BYTES];
    Emitter emitter;
    LoggedBlock *block;
} Output;

static void output_clear(Output *output)
{
    g_clear_pointer(&output->block, logged_block_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)

static void translate(Output *output, const void *bytes, size_t size, uint64_t runtime_addr)
{
    output->emitter = (Emitter){ .bytes = output->bytes,
                                 .capacity = sizeof output->bytes,
                                 .runtime_addr = CACHE_ADDR,
                                 .slots_addr = SLOTS_ADDR };
    output->block = logged_block_new(bytes, size, runtime_addr, &output->emitter);
}

// The text of the first instruction's translation, less operand sizes.
static void assert_text(const Output *output, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GRegex) sizes = g_regex_new("\\w+ ptr ", 0, 0, NULL);
    size_t end = output->block->steps[0].code_end;

    for (size_t at = 0; at < end; at += insn_length(output->bytes + at, end - at, 64)) {
        InsnText line =
            insn_format(output->bytes + at, end - at, 64, CACHE_ADDR + at, SYNTAX_INTEL);

        g_string_append_printf(text, "%s%s", at ? "; " : "", line.text);
    }
    g_string_replace(text, "0x1ffffffff", "slot+", 0);
    g_autofree char *plain = g_regex_replace_literal(sizes, text->str, -1, 0, "", 0, NULL);

    g_assert_cmpstr(plain, ==, expected);
}

// vaddps zmm2{k3}{z}, zmm30, [rip + 0x10]{1to16}
static const uint8_t evex_add[] = { 0x62, 0xf1, 0x0c, 0xd3, 0x58, 0x15, 0x10, 0, 0, 0 };

static void test_a_far_operand_borrows_a_register(void)
{
    g_auto(Output) output;

    translate(&output, evex_add, sizeof evex_add, FAR_ADDR);
    assert_text(&output, "mov [slot+210], rdi; mov rdi, 0x7f000000101a; "
                         "vaddps zmm2 {k3} {z}, zmm30, [rdi] {1to16}; "
                         "mov rdi, [slot+210]; stmxcsr [slot+000]; "
                         "ldmxcsr [slot+220]");
}

static void test_a_near_operand_stays_relative(void)
{
    g_auto(Output) output;

    translate(&output, "\x48\x8b\x05\x10\0\0\0", 7, NEAR_ADDR);
    assert_text(&output, "mov rax, [0x200000100017]");
}

static void test_a_scatter_logs_its_index_and_mask(void)
{
    // vpscatterdd [rbx + zmm17 * 4 + 0x40]{k2}, zmm30
    static const uint8_t scatter[] = { 0x62, 0x62, 0x7d, 0x42, 0xa0, 0x74, 0x8b, 0x10 };
    // The base, sixteen indexes of which the last is -1, and a mask with stale upper bits.
    uint64_t words[] = { 0x1000, 5, [8] = UINT64_C(0xffffffff) << 32, 0xffff8001 };
    TouchRange ranges[TOUCH_MAX_LANES];
    g_auto(Output) output;

    translate(&output, scatter, sizeof scatter, FAR_ADDR);
    assert_text(&output, "mov [slot+000], rbx; vmovdqu64 [slot+008], zmm17; "
                         "kmovw [slot+048], k2; vpscatterdd [rbx+zmm17*4+0x40] {k2}, zmm30");
    g_assert_true(output.block->touches->rule.stores);
    g_assert_cmpuint(logged_ranges(output.block->touches, &(LoggedRun){ .words = words }, ranges),
                     ==, 2);
    g_assert_cmphex(ranges[0].runtime_addr, ==, 0x1054);
    g_assert_cmphex(ranges[1].runtime_addr, ==, 0x103c);
    g_assert_cmpuint(ranges[1].size, ==, 4);
}

static void test_a_short_displacement_is_scaled(void)
{
    TouchRange ranges[TOUCH_MAX_LANES];
    g_auto(Output) output;

    translate(&output, "\x62\xf1\xfe\x48\x6f\x47\x02", 7, FAR_ADDR); // vmovdqu64 zmm0, [rdi + 128]
    logged_ranges(output.block->touches, &(LoggedRun){ .words = (uint64_t[]){ 0x1000 } }, ranges);
    g_assert_cmphex(ranges[0].runtime_addr, ==, 0x1080);
    g_assert_cmpuint(ranges[0].size, ==, 64);
}

static void test_a_full_buffer_is_left_as_it_was(void)
{
    uint8_t bytes[20];
    Emitter emitter = { .bytes = bytes, .capacity = sizeof bytes };

    g_assert_null(logged_block_new(evex_add, sizeof evex_add, FAR_ADDR, &emitter));
    g_assert_cmpuint(emitter.size, ==, 0);
    g_assert_false(emitter.failed);
}

// Save, load the address, the instruction itself with that register as its base, restore.
static void assert_rebased(const BlockInsn *original, const Output *output, size_t operand)
{
    Block block;

    g_assert_true(block_decode(output->bytes, output->emitter.size, CACHE_ADDR, &block));
    const BlockInsn *copy = block.insns;

    while (copy->decoded.mnemonic != ZYDIS_MNEMONIC_MOV ||
           copy->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        copy++;
    ZydisRegister scratch = copy++->operands[0].reg.value;

    g_assert_cmpint(copy->decoded.mnemonic, ==, original->decoded.mnemonic);
    g_assert_cmpint(block_whole_register(copy->operands[operand].mem.base), ==, scratch);
    g_assert_cmpint(copy->operands[operand].mem.disp.value, ==, 0);
    for (size_t i = 0; i < original->decoded.operand_count; i++) {
        if (original->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER) {
            g_assert_cmpint(copy->operands[i].reg.value, ==, original->operands[i].reg.value);
            g_assert_cmpint(block_whole_register(copy->operands[i].reg.value), !=, scratch);
        }
    }
}

static void assert_translates(const BlockInsn *insn)
{
    g_auto(Output) output;

    translate(&output, insn->bytes, insn->decoded.length, FAR_ADDR);
    if (!output.block)
        g_error("%s", insn_format(insn->bytes, insn->decoded.length, 64, 0, SYNTAX_INTEL).text);
    g_assert_cmpuint(output.emitter.size, <=, LOGGED_MAX_CODE_BYTES / BLOCK_MAX_INSNS);
    for (size_t i = 0; insn->kind == BLOCK_PLAIN && i < insn->decoded.operand_count; i++) {
        if (insn->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            ZydisRegisterGetClass(insn->operands[i].mem.base) == ZYDIS_REGCLASS_IP)
            assert_rebased(insn, &output, i);
    }
}

static void test_whatever_decodes_translates(void)
{
    static const uint8_t starts[] = { 0x0f, 0x41, 0x62, 0x62, 0x62, 0x64,
                                      0x66, 0x67, 0x8f, 0xc4, 0xc5, 0xf3 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint8_t bytes[INSN_MAX_BYTES];
    size_t count = 0;
    Block block;

    while (count < 100000) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)g_rand_int(random);
        if (g_rand_int_range(random, 0, 20))
            bytes[0] = starts[g_rand_int_range(random, 0, sizeof starts)];
        if (block_decode(bytes, insn_length(bytes, sizeof bytes, 64), FAR_ADDR, &block)) {
            assert_translates(block.insns);
            count++;
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/logged/far", test_a_far_operand_borrows_a_register);
    g_test_add_func("/logged/near", test_a_near_operand_stays_relative);
    g_test_add_func("/logged/scatter", test_a_scatter_logs_its_index_and_mask);
    g_test_add_func("/logged/disp8", test_a_short_displacement_is_scaled);
    g_test_add_func("/logged/full", test_a_full_buffer_is_left_as_it_was);
    g_test_add_func("/logged/anything", test_whatever_decodes_translates);
    return g_test_run();
}
