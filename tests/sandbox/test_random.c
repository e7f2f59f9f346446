// Seeded random instruction sequences must end in the same state natively and translated.
#include "arch/x86/decode/block.h"
#include "sandbox/twin.h"

#include <sys/mman.h>

#define PROGRAMS 100
#define PIECES 80
#define CODE_BYTES 0x4000
#define CANDIDATE_BYTES 24

typedef struct {
    GRand *random;
    uint8_t *at;
} Generator;

// Within reach of subject_data for rip-relative operands.
static _Alignas(4096) uint8_t code[CODE_BYTES];

static uint8_t below(Generator *generator, int limit)
{
    return (uint8_t)g_rand_int_range(generator->random, 0, limit);
}

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi2");
}

static bool runs_here(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.isa_ext) {
    case ZYDIS_ISA_EXT_BASE:
    case ZYDIS_ISA_EXT_LONGMODE:
    case ZYDIS_ISA_EXT_SSE:
    case ZYDIS_ISA_EXT_SSE2:
    case ZYDIS_ISA_EXT_SSE3:
        return true;
    case ZYDIS_ISA_EXT_AVX:
    case ZYDIS_ISA_EXT_AVX2:
    case ZYDIS_ISA_EXT_FMA:
    case ZYDIS_ISA_EXT_BMI1:
    case ZYDIS_ISA_EXT_BMI2:
        return has_avx2();
    case ZYDIS_ISA_EXT_AVX512EVEX:
        return __builtin_cpu_supports("avx512f") &&
               decoded->meta.isa_set == ZYDIS_ISA_SET_AVX512F_512;
    default:
        return false;
    }
}

// The others may fault, or differ from run to run.
static bool computes(const ZydisDecodedInstruction *decoded)
{
    static const char *const categories[] = {
        "AVX",   "AVX2",    "AVX512",   "BINARY",  "BMI1",       "BMI2",   "BROADCAST",
        "CMOV",  "CONVERT", "DATAXFER", "LOGICAL", "LOGICAL_FP", "ROTATE", "SEMAPHORE",
        "SETCC", "SHIFT",   "SSE",      "VFMA",    NULL,
    };
    const char *mnemonic = ZydisMnemonicGetString(decoded->mnemonic);

    return g_strv_contains(categories, ZydisCategoryGetString(decoded->meta.category)) &&
           !g_str_has_suffix(mnemonic, "div") && !strstr(mnemonic, "mxcsr") &&
           !g_str_has_prefix(mnemonic, "fx") &&
           !(decoded->attributes & (ZYDIS_ATTRIB_IS_PRIVILEGED | ZYDIS_ATTRIB_HAS_SEGMENT));
}

// rbx and rsp keep pointing at the data, and memory is reached only through them and rip.
static bool stays_in_bounds(const BlockInsn *insn, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        ZydisRegister reg = block_whole_register(operand->reg.value);

        return !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) ||
               (reg != ZYDIS_REGISTER_RBX && reg != ZYDIS_REGISTER_RSP);
    }
    return operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
           (insn->decoded.raw.disp.size == 32 && !operand->mem.index &&
            (operand->mem.base == ZYDIS_REGISTER_RBX || operand->mem.base == ZYDIS_REGISTER_RIP));
}

static bool is_usable(const BlockInsn *insn)
{
    for (size_t i = 0; i < insn->decoded.operand_count; i++) {
        if (!stays_in_bounds(insn, &insn->operands[i]))
            return false;
    }
    return runs_here(&insn->decoded) && computes(&insn->decoded);
}

// Random bytes, with a start that favours the escapes to other opcode maps.
static void make_candidate(Generator *generator, const char *start, uint8_t *bytes)
{
    for (size_t i = 0; i < CANDIDATE_BYTES; i++)
        bytes[i] = below(generator, 256);
    for (size_t i = 0; start[i]; i++)
        bytes[i] = (uint8_t)start[i];
}

static void aim_at_data(Generator *generator, const BlockInsn *insn, uint8_t *copy)
{
    bool relative = insn->decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE;
    intptr_t origin = relative ? (intptr_t)copy + insn->decoded.length : (intptr_t)subject_data;
    int32_t displacement = (int32_t)((intptr_t)subject_data + below(generator, 256) * 64 - origin);

    memcpy(copy + insn->decoded.raw.disp.offset, &displacement, sizeof displacement);
}

static void append(Generator *generator, const void *bytes, size_t size)
{
    generator->at = mempcpy(generator->at, bytes, size);
}

static void add_computation(Generator *generator)
{
    static const char *const starts[] = { "",         "\x48",     "\x4d", "\x0f", "\x66\x0f",
                                          "\xf3\x0f", "\xf2\x0f", "\xc4", "\xc5", "\x62" };
    size_t choices =
        G_N_ELEMENTS(starts) - (has_avx2() ? 0 : 2) - !__builtin_cpu_supports("avx512f");
    const char *start = starts[below(generator, (int)choices)];
    bool wants_memory = below(generator, 2);
    uint8_t bytes[CANDIDATE_BYTES], *copy = generator->at;
    Block block;

    do
        make_candidate(generator, start, bytes);
    while (!block_decode(bytes, insn_length(bytes, sizeof bytes, 64), 0, &block) ||
           !is_usable(block.insns) || wants_memory != (block.insns->decoded.raw.disp.size > 0));
    append(generator, bytes, block.insns->decoded.length);
    if (wants_memory)
        aim_at_data(generator, block.insns, copy);
}

// Appends a branch whose distance of `width` bytes is for land_here() to fill in.
static uint8_t *add_branch(Generator *generator, uint8_t opcode, size_t width)
{
    append(generator, (uint8_t[5]){ opcode }, 1 + width);
    return generator->at;
}

static void land_here(Generator *generator, uint8_t *after_branch, size_t width)
{
    after_branch[-(ptrdiff_t)width] = (uint8_t)(generator->at - after_branch);
}

static void add_skip(Generator *generator)
{
    uint8_t *branch = add_branch(generator, 0x70 + below(generator, 16), 1); // jcc

    add_computation(generator);
    land_here(generator, branch, 1);
}

static void add_subroutine(Generator *generator)
{
    uint8_t *call = add_branch(generator, 0xe8, 4), *jump = add_branch(generator, 0xeb, 1);

    land_here(generator, call, 4);
    append(generator, (uint8_t[]){ 0x50 + below(generator, 8) }, 1); // push
    add_computation(generator);
    append(generator, (uint8_t[]){ 0x58 + below(generator, 3), 0xc3 }, 2); // pop; ret
    land_here(generator, jump, 1);
}

static void generate(uint32_t seed)
{
    static void (*const pieces[])(Generator *) = { add_skip, add_subroutine, add_computation,
                                                   add_computation, add_computation };
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Generator generator = { .random = random, .at = code };

    for (size_t i = 0; i < PIECES; i++)
        pieces[below(&generator, G_N_ELEMENTS(pieces))](&generator);
    append(&generator, "\x0f\x05", 2); // syscall
}

// Every program is at the same address, so this also tests that stale translations are not used.
static void test_random_programs(void)
{
    g_assert_no_errno(mprotect(code, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC));
    for (uint32_t seed = 0; seed < (g_test_thorough() ? 20 * PROGRAMS : PROGRAMS); seed++) {
        g_test_message("seed %u", seed);
        generate(seed);
        twin_assert_same_state(code);
        if (seed % 10 == 0)
            twin_assert_same_path(code);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/random/programs", test_random_programs);
    return g_test_run();
}
