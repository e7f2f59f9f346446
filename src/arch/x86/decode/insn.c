#include "arch/insn.h"

#include "arch/x86/decode/classify.h"
#include "arch/x86/decode/registers.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

static ZydisDecoder decoder_for(unsigned bits)
{
    ZydisDecoder decoder;

    if (bits == 32)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
    else
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

static uint8_t number_of(ZydisRegister reg)
{
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
        return (uint8_t)(INSN_REG_GPR + ZydisRegisterGetId(reg));
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        return (uint8_t)(INSN_REG_VECTOR + ZydisRegisterGetId(reg));
    case ZYDIS_REGCLASS_MASK:
        return (uint8_t)(INSN_REG_MASK + ZydisRegisterGetId(reg));
    case ZYDIS_REGCLASS_X87:
    case ZYDIS_REGCLASS_MMX:
        return INSN_REG_X87;
    case ZYDIS_REGCLASS_IP:
        return INSN_REG_RIP;
    default:
        return INSN_REG_NONE;
    }
}

static InsnFlow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_CONDITIONAL;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    default:
        break;
    }
    bool stops = decoded->mnemonic == ZYDIS_MNEMONIC_UD2 ||
                 decoded->mnemonic == ZYDIS_MNEMONIC_HLT ||
                 decoded->mnemonic == ZYDIS_MNEMONIC_INT3;
    return stops ? FLOW_STOP : FLOW_NEXT;
}

static int8_t stack_change_of(const ZydisDecodedInstruction *decoded)
{
    int8_t slot = (int8_t)(decoded->operand_width / 8);

    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_CALL:
        return (int8_t)-slot;
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_RET:
        return slot;
    default:
        return 0;
    }
}

// Whether a write leaves the rest of the register as it was, and so must wait for it.
static bool merges(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);

    if (class == ZYDIS_REGCLASS_GPR8 || class == ZYDIS_REGCLASS_GPR16)
        return true;
    if (class != ZYDIS_REGCLASS_XMM || decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return false;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
        return false;
    case ZYDIS_MNEMONIC_MOVSS:
    case ZYDIS_MNEMONIC_MOVSD:
        return decoded->raw.modrm.mod == 3;
    default:
        return operand->size < 128;
    }
}

static void add_register(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
                         Insn *insn)
{
    uint8_t number = number_of(operand->reg.value);
    bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

    // The stack engine moves rsp for free, and a mask of k0 means none.
    if (number == INSN_REG_RSP && insn->stack_change &&
        operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        return;
    if (number == INSN_REG_MASK && operand->encoding == ZYDIS_OPERAND_ENCODING_MASK)
        return;
    if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE) ||
        (writes && merges(decoded, operand)))
        insn->reads |= regset_of(number);
    if (writes)
        insn->writes |= regset_of(number);
}

static void add_memory(const ZydisDecodedOperand *operand, Insn *insn)
{
    InsnMemory memory = {
        .base = number_of(operand->mem.base),
        .index = number_of(operand->mem.index),
        .scale = operand->mem.scale,
        .thread_local =
            operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS,
        .displacement = operand->mem.disp.value,
    };
    RegSet parts = regset_of(memory.base) | regset_of(memory.index);

    if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
        insn->has_memory = true;
        insn->memory = memory;
    }
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
        insn->reads |= parts;
        return;
    }
    insn->address_reads |= parts;
    insn->loads |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    insn->stores |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (!insn->access_size)
        insn->access_size = operand->size / 8;
}

static void add_operand(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
                        Insn *insn)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        add_register(decoded, operand, insn);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        add_memory(operand, insn);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !insn->has_immediate) {
        insn->has_immediate = true;
        insn->immediate = operand->imm.value.s;
    }
}

static RegSet flag_registers(ZydisAccessedFlagsMask flags)
{
    const ZydisAccessedFlagsMask others = ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                                          ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;

    return (flags & ZYDIS_CPUFLAG_CF ? regset_of(INSN_REG_CARRY) : 0) |
           (flags & others ? regset_of(INSN_REG_FLAGS) : 0);
}

static void add_flags(const ZydisAccessedFlags *flags, Insn *insn)
{
    if (!flags)
        return;
    insn->reads |= flag_registers(flags->tested);
    insn->writes |=
        flag_registers(flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
}

// `xor eax, eax` and its like do not wait for the register.
static bool is_zero_idiom(const Insn *insn, const ZydisDecodedOperand *operands, size_t visible)
{
    static const char *const names[] = { "xor",   "sub",   "pxor",  "pxord", "pxorq", "xorps",
                                         "xorpd", "psubb", "psubw", "psubd", "psubq", NULL };

    return visible >= 2 && !insn->has_memory && !insn->has_immediate &&
           operands[visible - 1].size >= 32 &&
           operands[visible - 1].reg.value == operands[visible - 2].reg.value &&
           g_strv_contains(names, insn->mnemonic + (insn->mnemonic[0] == 'v'));
}

// Whether it is a scalar operation on one value, whose other vector operand only fills the upper
// lanes. Moves and inserts merge too, but on purpose.
static bool is_scalar_unary(const ZydisDecodedInstruction *decoded, const Insn *insn)
{
    static const char *const names[] = { "sqrtss",   "sqrtsd",   "rsqrtss",   "rcpss",
                                         "roundss",  "roundsd",  "cvtsi2ss",  "cvtsi2sd",
                                         "cvtss2sd", "cvtsd2ss", "cvtusi2ss", "cvtusi2sd",
                                         NULL };

    return insn->writes & INSN_VECTOR_REGS && insn->op >= OP_FP_MULTIPLY &&
           decoded->operand_count_visible >= 2 &&
           g_strv_contains(names, insn->mnemonic + (insn->mnemonic[0] == 'v'));
}

// The value always comes from the last register or memory operand.
static RegSet merged_register(const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operands, const Insn *insn)
{
    if (is_scalar_unary(decoded, insn)) {
        const ZydisDecodedOperand *source =
            &operands[decoded->operand_count_visible - 1 - insn->has_immediate];

        return insn->reads & INSN_VECTOR_REGS &
               ~(source->type == ZYDIS_OPERAND_TYPE_REGISTER
                     ? regset_of(number_of(source->reg.value))
                     : 0);
    }
    bool only_writes = decoded->operand_count_visible &&
                       operands->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                       operands->actions == ZYDIS_OPERAND_ACTION_WRITE && operands->size <= 16;
    bool reads_itself = decoded->operand_count_visible > 1 &&
                        operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                        number_of(operands[1].reg.value) == number_of(operands->reg.value);
    return only_writes && !reads_itself
               ? regset_of(number_of(operands->reg.value)) & insn->reads & ~insn->address_reads
               : 0;
}

static bool can_fuse(ZydisMnemonic mnemonic)
{
    return mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST ||
           mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
           mnemonic == ZYDIS_MNEMONIC_AND || mnemonic == ZYDIS_MNEMONIC_INC ||
           mnemonic == ZYDIS_MNEMONIC_DEC;
}

// Zydis lists operands for these that the CPU neither waits for nor reads.
static void drop_false_operands(const ZydisDecodedInstruction *decoded, Insn *insn)
{
    if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP) {
        insn->reads = insn->address_reads = 0;
        insn->has_memory = insn->loads = false;
        insn->access_size = 0;
    } else if (decoded->meta.category == ZYDIS_CATEGORY_PREFETCH) {
        insn->loads = false;
    }
}

bool insn_decode(const uint8_t *bytes, size_t size, unsigned bits, Insn *insn)
{
    ZydisDecoder decoder = decoder_for(bits);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    if (!size || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)))
        return false;
    *insn = (Insn){
        .mnemonic = ZydisMnemonicGetString(decoded.mnemonic),
        .length = decoded.length,
        .operand_bits = decoded.operand_width,
        .flow = flow_of(&decoded),
        .stack_change = stack_change_of(&decoded),
    };
    for (size_t i = 0; i < decoded.operand_count; i++)
        add_operand(&decoded, &operands[i], insn);
    add_flags(decoded.cpu_flags, insn);
    drop_false_operands(&decoded, insn);

    insn->indirect = (insn->flow == FLOW_JUMP || insn->flow == FLOW_CALL) && !insn->has_immediate;
    insn->locked = decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                   (decoded.mnemonic == ZYDIS_MNEMONIC_XCHG && insn->has_memory);
    insn->fusible = !insn->has_memory && can_fuse(decoded.mnemonic);
    classify(&decoded, insn);
    insn->merges = merged_register(&decoded, operands, insn);
    if (is_zero_idiom(insn, operands, decoded.operand_count_visible)) {
        insn->reads = 0;
        insn->op = OP_NONE;
    }
    return true;
}

// In 64-bit code, arguments come in registers and only the locals are in the frame, below rbp.
bool insn_uses_stack_frame(const Insn *insn, unsigned bits)
{
    bool fits_frame = insn->memory.displacement < 0 || bits == 32;

    if (!insn->has_memory)
        return insn->op != OP_STRING &&
               (insn->stack_change || insn->address_reads & regset_of(INSN_REG_FRAME));
    return insn->memory.index == INSN_REG_NONE &&
           (insn->memory.base == INSN_REG_RSP ||
            (insn->memory.base == INSN_REG_FRAME && fits_frame));
}

unsigned insn_length(const uint8_t *bytes, size_t size, unsigned bits)
{
    ZydisDecoder decoder = decoder_for(bits);
    ZydisDecodedInstruction decoded;

    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (!size || ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
        return 0;
    return decoded.length;
}

static void formatter_init(ZydisFormatter *formatter, InsnSyntax syntax)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } settings[] = {
        { ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
        { ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
        { ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
        { ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
    };

    ZydisFormatterInit(formatter, syntax == SYNTAX_ATT ? ZYDIS_FORMATTER_STYLE_ATT
                                                       : ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        ZydisFormatterSetProperty(formatter, settings[i].property, settings[i].value);
}

static InsnText format_unknown(const uint8_t *bytes, unsigned length)
{
    InsnText result = { "(unknown instruction:" };
    char *end = result.text + strlen(result.text);

    for (unsigned i = 0; i < length; i++)
        end += sprintf(end, " %02x", bytes[i]);
    *end = ')';
    return length ? result : (InsnText){ "(bad)" };
}

InsnText insn_format(const uint8_t *bytes, size_t size, unsigned bits, uint64_t address,
                     InsnSyntax syntax)
{
    ZydisDecoder decoder = decoder_for(bits);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisFormatter formatter;
    InsnText result;

    formatter_init(&formatter, syntax);
    if (!size || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)) ||
        ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                    decoded.operand_count_visible, result.text,
                                                    sizeof result.text, address, NULL)))
        return format_unknown(bytes, insn_likely_length(bytes, size, bits));
    return result;
}
