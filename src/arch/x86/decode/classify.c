#include "arch/x86/decode/classify.h"

#include "arch/x86/decode/registers.h"

#include <glib.h>

#define SYSTEM_MOVE_CYCLES 120

typedef struct {
    const char *stems; // space-separated starts of mnemonics, with any leading v taken off
    InsnOp op;
    uint16_t slow_cycles;
} MnemonicRule;

// The first row that matches decides. A stem that ends in a dot must match the whole mnemonic.
// Costs are round figures that hold within a small factor on Intel and AMD cores.
static const MnemonicRule rules[] = {
    { "nop endbr zeroupper fnop", OP_NONE, 0 },
    { "prefetch", OP_PREFETCH, 0 },
    { "syscall sysenter int.", OP_SYSCALL, 0 },
    { "mfence sfence", OP_FENCE, 0 },
    { "lfence", OP_SERIALIZE, 15 },
    { "pause", OP_SERIALIZE, 60 },
    { "rdtsc rdpmc rdpid rdpkru wrpkru xgetbv", OP_SERIALIZE, 35 },
    { "popf ldmxcsr fldcw cli sti. std.", OP_SERIALIZE, 20 },
    { "cpuid serialize iret", OP_SERIALIZE, 120 },
    { "xsave xrstor fxsave fxrstor fnstenv fldenv clflush clwb", OP_SERIALIZE, 100 },
    { "in. out. insb insw insd outs wrmsr rdmsr invlpg invpcid wbinvd hlt mwait monitor umwait "
      "tpause "
      "lldt lgdt lidt xsetbv erw. mcall mlaunch mresume mrun",
      OP_SERIALIZE, 120 },
    { "swapgs stac clac wrfsbase wrgsbase sysret sysexit", OP_SERIALIZE, 20 },
    { "rdrand rdseed", OP_MICROCODE, 200 },
    { "fsin fcos fptan fpatan fyl2x f2xm1 fprem fscale fbld fbstp", OP_MICROCODE, 80 },
    { "phadd phsub hadd hsub dpps dppd mpsadbw pcmpestr pcmpistr maskmovdqu maskmovq pconflict "
      "loop enter rcl rcr pushf stmxcsr zeroall frndint",
      OP_MICROCODE, 8 },
    { "gather pgather scatter pscatter", OP_GATHER, 0 },
    { "div. idiv.", OP_INT_DIVIDE, 0 },
    { "div fdiv fidiv", OP_FP_DIVIDE, 0 },
    { "sqrt fsqrt", OP_FP_SQRT, 0 },
    { "mul. imul mulx crc32 pdep pext. bsf bsr", OP_INT_MULTIPLY, 0 },
    { "pclmul", OP_CARRYLESS, 0 },
    { "aes sha gf2p8", OP_CRYPTO, 0 },
    { "pmulld pmullq", OP_WIDE_MULTIPLY, 0 },
    { "pmul pmadd pdp psadbw", OP_VECTOR_MULTIPLY, 0 },
    { "mulp muls fmadd fmsub fnmadd fnmsub fmul fimul rcp rsqrt round rndscale", OP_FP_MULTIPLY,
      0 },
    { "addp adds subp subs min max cmpp cmpss cmpsd comis ucomis fadd fsub fiadd fisub fcom fucom",
      OP_FP_ADD, 0 },
    { "cvt pmovmskb movmsk pextr pinsr extractps ptest testp fild fist", OP_CONVERT, 0 },
    { "pshuf shuf perm punpck unpck pack palignr align insert extract pslldq psrldq pmovzx pmovsx "
      "movhlps movlhps pcompress compress pexpand expand",
      OP_SHUFFLE, 0 },
    { "mov push pop. leave lddqu fld. fst. fstp. fxch", OP_NONE, 0 },
};

static const InsnMeaning meanings[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    [ZYDIS_MNEMONIC_NOP] = MEANS_NOTHING,
    [ZYDIS_MNEMONIC_CDQE] = MEANS_COPY,
    [ZYDIS_MNEMONIC_MOVZX] = MEANS_ZERO_EXTEND,
    [ZYDIS_MNEMONIC_LEA] = MEANS_ADDRESS,
    [ZYDIS_MNEMONIC_ADD] = MEANS_ADD,
    [ZYDIS_MNEMONIC_SUB] = MEANS_SUBTRACT,
    [ZYDIS_MNEMONIC_INC] = MEANS_INCREMENT,
    [ZYDIS_MNEMONIC_DEC] = MEANS_DECREMENT,
    [ZYDIS_MNEMONIC_AND] = MEANS_AND,
    [ZYDIS_MNEMONIC_SHL] = MEANS_SHIFT_LEFT,
    [ZYDIS_MNEMONIC_SHR] = MEANS_SHIFT_RIGHT,
    [ZYDIS_MNEMONIC_PAUSE] = MEANS_SPIN_HINT,
    [ZYDIS_MNEMONIC_RDTSC] = MEANS_READ_CLOCK,
    [ZYDIS_MNEMONIC_RDTSCP] = MEANS_READ_CLOCK,
    [ZYDIS_MNEMONIC_CPUID] = MEANS_VM_EXIT,
    [ZYDIS_MNEMONIC_XSETBV] = MEANS_VM_EXIT,
    [ZYDIS_MNEMONIC_VMCALL] = MEANS_VM_EXIT,
    [ZYDIS_MNEMONIC_VMMCALL] = MEANS_VM_EXIT,
    [ZYDIS_MNEMONIC_SYSCALL] = MEANS_SYSCALL,
    [ZYDIS_MNEMONIC_SYSENTER] = MEANS_COMPAT_SYSCALL,
    [ZYDIS_MNEMONIC_INT] = MEANS_COMPAT_SYSCALL,
};

static bool matches_a_stem(const char *name, const char *stems)
{
    while (*stems) {
        size_t length = strcspn(stems, " ");
        bool whole = stems[length - 1] == '.';

        if (*name == *stems && strncmp(name, stems, length - whole) == 0 &&
            (!whole || !name[length - 1]))
            return true;
        stems += length + (stems[length] == ' ');
    }
    return false;
}

static const MnemonicRule *find_rule(const char *mnemonic)
{
    const char *name = mnemonic + (mnemonic[0] == 'v');

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (matches_a_stem(name, rules[i].stems))
            return &rules[i];
    return NULL;
}

// Matching text for every instruction would take longer than decoding it.
static const MnemonicRule *rule_of(ZydisMnemonic mnemonic)
{
    static const MnemonicRule *by_mnemonic[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    static gsize filled;

    if (g_once_init_enter(&filled)) {
        for (ZydisMnemonic each = 0; each <= ZYDIS_MNEMONIC_MAX_VALUE; each++)
            by_mnemonic[each] = find_rule(ZydisMnemonicGetString(each));
        g_once_init_leave(&filled, 1);
    }
    return by_mnemonic[mnemonic];
}

static bool uses_vectors(RegSet registers)
{
    RegSet below_flags = regset_of(INSN_REG_CARRY) - regset_of(INSN_REG_VECTOR);

    return registers & (below_flags | regset_of(INSN_REG_X87));
}

// A move between registers is free only where the renamer can do it.
static InsnOp op_of_move(const Insn *insn)
{
    if (insn->loads || insn->stores || !insn->reads || !insn->writes)
        return OP_NONE;
    if (uses_vectors(insn->reads) != uses_vectors(insn->writes))
        return OP_CONVERT;
    if (uses_vectors(insn->writes))
        return insn->reads & insn->writes & ~regset_of(INSN_REG_X87) ? OP_VECTOR : OP_NONE;
    return g_str_equal(insn->mnemonic, "mov") && insn->operand_bits >= 32 ? OP_NONE : OP_ALU;
}

// To or from a control or debug register.
static bool moves_system_register(const ZydisDecodedInstruction *decoded)
{
    return decoded->mnemonic == ZYDIS_MNEMONIC_MOV &&
           decoded->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED;
}

void classify(const ZydisDecodedInstruction *decoded, Insn *insn)
{
    const ZydisInstructionAttributes repeated =
        ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    const MnemonicRule *rule = rule_of(decoded->mnemonic);

    insn->meaning = meanings[decoded->mnemonic];
    if (insn->meaning == MEANS_OTHER && g_str_has_prefix(insn->mnemonic, "mov"))
        insn->meaning = MEANS_COPY;
    if (decoded->meta.category == ZYDIS_CATEGORY_CMOV)
        insn->meaning = MEANS_SELECT;
    if (decoded->meta.category == ZYDIS_CATEGORY_STRINGOP) {
        insn->op = decoded->attributes & repeated ? OP_STRING : OP_ALU;
    } else if (moves_system_register(decoded)) {
        insn->op = OP_SERIALIZE;
        insn->slow_cycles = SYSTEM_MOVE_CYCLES;
    } else if (rule) {
        insn->op = rule->op == OP_NONE ? op_of_move(insn) : rule->op;
        insn->slow_cycles = rule->slow_cycles;
    } else if (insn->flow != FLOW_NEXT) {
        insn->op = OP_BRANCH;
    } else {
        insn->op = uses_vectors(insn->reads | insn->writes) ? OP_VECTOR : OP_ALU;
    }
}
