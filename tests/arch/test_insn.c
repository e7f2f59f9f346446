#include "arch/insn.h"

#include <glib.h>

#define DECODE(bytes) decode(bytes, sizeof(bytes) - 1)

enum { RAX = 1, RCX = 2, RDX = 4, RBX = 8, RSP = 16, XMM0 = 1 << 16, XMM1 = 1 << 17 };

static Insn decode(const char *bytes, size_t size)
{
    Insn insn;

    g_assert_true(insn_decode((const uint8_t *)bytes, size, 64, &insn));
    g_assert_cmpuint(insn.length, ==, size);
    return insn;
}

static void test_addresses_are_kept_apart_from_values(void)
{
    Insn add = DECODE("\x48\x01\x04\xcb"); // add [rbx+rcx*8], rax
    Insn lea = DECODE("\x48\x8d\x04\xcb"); // lea rax, [rbx+rcx*8]

    g_assert_cmphex(add.reads, ==, RAX);
    g_assert_cmphex(add.address_reads, ==, RBX | RCX);
    g_assert_true(add.loads && add.stores && add.access_size == 8);
    g_assert_cmphex(lea.reads, ==, RBX | RCX);
    g_assert_false(lea.loads);
}

static void test_a_partial_write_waits_for_the_register(void)
{
    g_assert_cmphex(DECODE("\x88\xd8").reads, ==, RAX | RBX);                  // mov al, bl
    g_assert_cmphex(DECODE("\x89\xd8").reads, ==, RBX);                        // mov eax, ebx
    g_assert_cmphex(DECODE("\x48\x0f\x44\xc3").reads & 0xffff, ==, RAX | RBX); // cmovz rax, rbx
    g_assert_cmphex(DECODE("\xf2\x0f\x51\xc1").reads, ==, XMM0 | XMM1);        // sqrtsd xmm0, xmm1
    g_assert_cmphex(DECODE("\xf2\x0f\x10\x03").reads, ==, 0);                  // movsd xmm0, [rbx]
}

static void test_a_register_that_only_fills_the_rest_of_a_result_is_marked(void)
{
    g_assert_cmphex(DECODE("\xf2\x0f\x51\xc1").merges, ==, XMM0); // sqrtsd xmm0, xmm1
    g_assert_cmphex(DECODE("\xf2\x0f\x51\xc0").merges, ==, 0);    // sqrtsd xmm0, xmm0
    g_assert_cmphex(DECODE("\xc5\xf3\x2a\xc0").merges, ==, XMM1); // vcvtsi2sd xmm0, xmm1, eax
    g_assert_cmphex(DECODE("\xf2\x0f\x58\xc1").merges, ==, 0);    // addsd xmm0, xmm1
    g_assert_cmphex(DECODE("\x88\xd8").merges, ==, RAX);          // mov al, bl
    g_assert_cmphex(DECODE("\x00\xd8").merges, ==, 0);            // add al, bl
}

static void test_the_stack_engine_hides_rsp(void)
{
    Insn push = DECODE("\x50");

    g_assert_cmphex(push.writes, ==, 0);
    g_assert_cmphex(push.address_reads, ==, RSP);
    g_assert_true(push.stores && push.stack_change == -8);
    g_assert_true(DECODE("\xc3").loads);
}

static void test_nops_and_prefetches_load_nothing(void)
{
    g_assert_false(DECODE("\x0f\x1f\x40\x00").loads);
    g_assert_false(DECODE("\x0f\x18\x08").loads);
    g_assert_cmpint(DECODE("\x0f\x18\x08").op, ==, OP_PREFETCH);
}

static void test_work_is_classified(void)
{
    g_assert_cmpint(DECODE("\x48\xf7\xf1").op, ==, OP_INT_DIVIDE);
    g_assert_cmpint(DECODE("\xc5\xfb\x5e\xc1").op, ==, OP_FP_DIVIDE);           // vdivsd
    g_assert_cmpint(DECODE("\x62\xf1\xfd\x48\x59\xc1").op, ==, OP_FP_MULTIPLY); // vmulpd zmm
    g_assert_cmpint(DECODE("\xf3\x48\x0f\xb8\xc3").op, ==, OP_ALU);             // popcnt
    g_assert_cmpint(DECODE("\xf3\xa4").op, ==, OP_STRING);
    g_assert_cmpint(DECODE("\x66\x48\x0f\x6e\xc0").op, ==, OP_CONVERT); // movq xmm0, rax
    g_assert_true(DECODE("\x48\x87\x03").locked);                       // xchg [rbx], rax
    g_assert_true(DECODE("\xff\x20").indirect);                         // jmp [rax]
}

static void test_meanings_need_no_mnemonics(void)
{
    g_assert_cmpint(DECODE("\x0f\x1f\x40\x00").meaning, ==, MEANS_NOTHING);
    g_assert_cmpint(DECODE("\x48\x63\xc3").meaning, ==, MEANS_COPY); // movsxd rax, ebx
    g_assert_cmpint(DECODE("\xf3\x90").meaning, ==, MEANS_SPIN_HINT);
    g_assert_cmpint(DECODE("\x0f\x05").meaning, ==, MEANS_SYSCALL);
    g_assert_cmpint(DECODE("\xcd\x80").meaning, ==, MEANS_COMPAT_SYSCALL);
    g_assert_cmpint(DECODE("\x48\xf7\xf1").meaning, ==, MEANS_OTHER); // div rcx
}

static void test_rbp_is_a_frame_pointer_only_with_the_offset_of_a_local(void)
{
    Insn local = DECODE("\x8b\x45\xf8"), field = DECODE("\x8b\x45\x08"); // mov eax, [rbp+-8]

    g_assert_true(insn_uses_stack_frame(&local, 64));
    g_assert_false(insn_uses_stack_frame(&field, 64));
    g_assert_true(insn_uses_stack_frame(&field, 32));
}

static void test_text_shows_a_branch_by_its_target(void)
{
    g_assert_cmpstr(insn_format((const uint8_t *)"\x75\xfc", 2, 64, 0x1002, SYNTAX_INTEL).text, ==,
                    "jnz 0x1000");
    g_assert_cmpstr(insn_format((const uint8_t *)"\x06", 1, 64, 0, SYNTAX_INTEL).text, ==, "(bad)");
}

// Written out from the encodings in Intel's manuals. Zydis 4.0 knows none of them.
static void test_new_instructions_have_their_lengths(void)
{
    static const char *const encodings[] = {
        "c4 e2 6f 50 cb",                   // vpdpbssd ymm1, ymm2, ymm3
        "c4 e2 6f 50 8c 98 00 01 00 00",    // vpdpbssd ymm1, ymm2, [rax+rbx*4+0x100]
        "c4 e2 e9 b4 0d 10 00 00 00",       // {vex} vpmadd52luq xmm1, xmm2, [rip+0x10]
        "c4 e3 69 de cb 07",                // vsm3rnds2 xmm1, xmm2, xmm3, 7
        "66 0f 38 fc 47 08",                // aand [rdi+8], eax
        "d5 58 01 c1",                      // add r17, r16
        "d5 18 b8 01 02 03 04 05 06 07 08", // mov r16, 0x807060504030201
        "d5 c8 af 45 08",                   // imul r16, [rbp+8]
        "62 f4 f4 18 01 d8",                // add rcx, rax, rbx
        "62 f4 f4 18 81 c0 00 01 00 00",    // add rcx, rax, 0x100
        "62 f4 75 18 81 c0 00 01",          // add cx, ax, 0x100
        "62 f4 f4 18 c1 e0 03",             // shl rcx, rax, 3
    };

    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        uint8_t bytes[INSN_MAX_BYTES] = { 0 };
        size_t length = (strlen(encodings[i]) + 1) / 3;

        for (size_t j = 0; j < length; j++)
            bytes[j] = (uint8_t)g_ascii_strtoull(encodings[i] + 3 * j, NULL, 16);
        g_test_message("%s", encodings[i]);
        g_assert_cmpuint(insn_likely_length(bytes, sizeof bytes, 64), ==, length);
        g_assert_cmpuint(insn_likely_length(bytes, length - 1, 64), ==, 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/insn/addresses-kept-apart", test_addresses_are_kept_apart_from_values);
    g_test_add_func("/insn/partial-write-waits", test_a_partial_write_waits_for_the_register);
    g_test_add_func("/insn/merges", test_a_register_that_only_fills_the_rest_of_a_result_is_marked);
    g_test_add_func("/insn/stack-engine-hides", test_the_stack_engine_hides_rsp);
    g_test_add_func("/insn/nops-prefetches-load", test_nops_and_prefetches_load_nothing);
    g_test_add_func("/insn/work-classified", test_work_is_classified);
    g_test_add_func("/insn/meanings", test_meanings_need_no_mnemonics);
    g_test_add_func("/insn/frame-pointer",
                    test_rbp_is_a_frame_pointer_only_with_the_offset_of_a_local);
    g_test_add_func("/insn/text-shows-branch", test_text_shows_a_branch_by_its_target);
    g_test_add_func("/insn/new-instructions", test_new_instructions_have_their_lengths);
    return g_test_run();
}
