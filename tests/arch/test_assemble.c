#include "arch/x86/assemble/assemble.h"

#include <dlfcn.h>

#define MOST_WRONG 0.002 // of a real library's instructions

static bool does_the_same(const Insn *one, const Insn *other)
{
    return one->op == other->op && one->flow == other->flow && one->reads == other->reads &&
           one->address_reads == other->address_reads && one->writes == other->writes &&
           one->loads == other->loads && one->stores == other->stores &&
           one->locked == other->locked && one->indirect == other->indirect;
}

// `hex` is the instruction's bytes, with spaces between them.
static bool reads_as(Assembler *assembler, const char *text, const char *hex)
{
    Assembled code = assemble(assembler, text);
    unsigned bits = assembler_bits(assembler);
    uint8_t bytes[INSN_MAX_BYTES];
    size_t count = 0;
    Insn wanted, got;

    for (char *end; count < sizeof bytes && hex[strspn(hex, " ")]; hex = end)
        bytes[count++] = (uint8_t)g_ascii_strtoull(hex, &end, 16);
    if (!insn_decode(bytes, count, bits, &wanted))
        return true; // newer than the decoder
    return code.how == ASSEMBLED_FULLY && insn_decode(code.bytes, code.length, bits, &got) &&
           does_the_same(&wanted, &got);
}

static void test_each_tools_spelling(void)
{
    static const char *const cases[][2] = {
        { "add %rax,(%rbx,%rcx,8)", "48 01 04 cb" },
        { "addq %rax, (%rbx,%rcx,8)", "48 01 04 cb" },
        { "add QWORD PTR [rbx+rcx*8],rax", "48 01 04 cb" },
        { "ADDQ AX, 0(BX)(CX*8)", "48 01 04 cb" },
        { "LOCK XADDQ BX, 0x18(DX)", "f0 48 0f c1 5a 18" },
        { "REP; MOVSQ DS:0(SI), ES:0(DI)", "f3 48 a5" },
        { "rep stos %rax,%es:(%rdi)", "f3 48 ab" },
        { "movzbl (%rdi),%eax", "0f b6 07" },
        { "movzxw (%rsi,%rdx,2), %eax", "0f b7 04 56" },
        { "movlr 0c(%ecx), %ecx", "8b 49 0c" },
        { "mov eax,[ebp+08h]", "8b 45 08" },
        { "idiv eax,dword ptr [rbp+8]", "f7 7d 08" },
        { "in (%dx),%al", "ec" },
        { "out %al,(%dx)", "ee" },
        { "mov %rdi,%cr3", "0f 22 df" },
        { "ja 401000 <std::map<int, int>::find(int const&)+0x10>", "77 00" },
        { "callq *0x10(%rax)", "ff 50 10" },
        { "cmpltsd %xmm1,%xmm0", "f2 0f c2 c1 01" },
        { "ucomis (%r11,%r8,4),%xmm2", "43 0f 2e 14 83" },
        { "vaddps %zmm1,%zmm2,%zmm3{%k1}{z}", "62 f1 6c c9 58 d9" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Assembler) assembler = assembler_new(cases[i][0]);

        if (!reads_as(assembler, cases[i][0], cases[i][1]))
            g_test_fail_printf("misread: %s", cases[i][0]);
    }
}

static void test_says_how_much_it_understood(void)
{
    g_autoptr(Assembler) assembler = assembler_new("");
    Assembled cut = assemble(assembler, "divsd 0x8(%r");
    Insn insn;

    g_assert_cmpint(assemble(assembler, "frobnicate %rax").how, ==, ASSEMBLED_NOTHING);
    g_assert_cmpint(assemble(assembler, "lock").how, ==, ASSEMBLED_PREFIX);
    g_assert_cmpint(assemble(assembler, "call me later").how, ==, ASSEMBLED_LOOSELY);
    g_assert_cmpint(cut.how, ==, ASSEMBLED_MNEMONIC);
    g_assert_true(insn_decode(cut.bytes, cut.length, 64, &insn));
    g_assert_cmpint(insn.op, ==, OP_FP_DIVIDE);
}

// NULL if it cannot be run here.
static char *disassemble_libm(const char *syntax)
{
    void *library = dlopen("libm.so.6", RTLD_LAZY);
    Dl_info info;
    char *output = NULL;

    if (!library || !dladdr(dlsym(library, "fesetround"), &info))
        return NULL;
    const char *argv[] = { "objdump", "-dw", "-j", ".text", "-M", syntax, info.dli_fname, NULL };
    g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL,
                 NULL, &output, NULL, NULL, NULL);
    return output;
}

static void test_a_real_library(const void *syntax)
{
    g_autofree char *listing = disassemble_libm(syntax);
    double count = 0, wrong = 0;

    if (!listing || !strstr(listing, "x86-64")) {
        g_test_skip("needs objdump and an x86-64 libm");
        return;
    }
    g_autoptr(Assembler) assembler = assembler_new(listing);
    for (char *rest = listing, *line; (line = strtok_r(NULL, "\n", &rest));) {
        strsep(&line, "\t");
        const char *hex = strsep(&line, "\t"), *text = strsep(&line, "#");

        count += text != NULL;
        if (text && !reads_as(assembler, text, hex)) {
            g_test_message("misread: %s", text);
            wrong++;
        }
    }
    g_assert_cmpfloat(count, >, 1000);
    g_assert_cmpfloat(wrong / count, <=, MOST_WRONG);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/assemble/each-tools-spelling", test_each_tools_spelling);
    g_test_add_func("/assemble/says-how-much-it-understood", test_says_how_much_it_understood);
    g_test_add_data_func("/assemble/a-real-library/att", "att", test_a_real_library);
    g_test_add_data_func("/assemble/a-real-library/intel", "intel", test_a_real_library);
    return g_test_run();
}
