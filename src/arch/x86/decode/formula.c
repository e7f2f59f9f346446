#include "arch/formula.h"

#include <Zydis/Zydis.h>

static const Formula unknown = { FORMULA_UNKNOWN, INSN_REG_NONE,
                                 .terms = { { INSN_REG_NONE, 0 }, { INSN_REG_NONE, 0 } } };

uint8_t formula_reg_of_dwarf(unsigned number)
{
    static const uint8_t low[] = { 0, 2, 1, 3, 6, 7, 5, 4 }; // rax rdx rcx rbx rsi rdi rbp rsp

    if (number >= FORMULA_REG_COUNT)
        return INSN_REG_NONE;
    return number < sizeof low ? low[number] : (uint8_t)number;
}

// Parts of registers below 32 bits are not followed.
static uint8_t register_of(ZydisRegister reg)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(reg);

    if (class == ZYDIS_REGCLASS_IP)
        return INSN_REG_PC;
    return class == ZYDIS_REGCLASS_GPR32 || class == ZYDIS_REGCLASS_GPR64
               ? (uint8_t)ZydisRegisterGetId(reg)
               : INSN_REG_NONE;
}

static uint8_t place_of(const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return FORMULA_MEMORY;
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_of(operand->reg.value)
                                                        : INSN_REG_NONE;
}

static Formula formula_for(FormulaKind kind, const ZydisDecodedOperand *target)
{
    Formula formula = unknown;

    formula.kind = kind;
    formula.target = place_of(target);
    formula.narrow = target->size < 64;
    return formula.target == INSN_REG_NONE ? unknown : formula;
}

static Formula plus(Formula formula, const ZydisDecodedOperand *operand, int64_t factor)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        formula.constant = (int64_t)(operand->imm.value.u * (uint64_t)factor);
        return formula;
    }
    if (formula.kind == FORMULA_UNKNOWN || place_of(operand) == INSN_REG_NONE)
        return unknown;
    formula.narrow |= operand->size < 64;
    formula.terms[formula.terms[0].source != INSN_REG_NONE] =
        (FormulaTerm){ place_of(operand), factor };
    return formula;
}

static Formula address_of(Formula sum, const ZydisDecodedOperand *memory)
{
    sum.terms[0] = (FormulaTerm){ register_of(memory->mem.base), 1 };
    sum.terms[1] = (FormulaTerm){ register_of(memory->mem.index), memory->mem.scale };
    sum.constant = memory->mem.disp.value;
    return sum;
}

static Formula stepped(Formula formula, int64_t step)
{
    formula.constant = step;
    return formula;
}

static Formula pushed(const ZydisDecodedOperand *operand)
{
    Formula formula = unknown;

    formula.kind = FORMULA_SUM;
    formula.target = FORMULA_MEMORY;
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? unknown : plus(formula, operand, 1);
}

static Formula popped(Formula sum)
{
    sum.terms[0] = (FormulaTerm){ FORMULA_MEMORY, 1 };
    return sum.target == FORMULA_MEMORY ? unknown : sum;
}

static bool is_immediate(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static bool are_one_register(const ZydisDecodedOperand *one, const ZydisDecodedOperand *other)
{
    return one->type == ZYDIS_OPERAND_TYPE_REGISTER && other->type == one->type &&
           one->reg.value == other->reg.value;
}

static Formula formula_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *first)
{
    const ZydisDecodedOperand *second = first + 1, *third = first + 2;
    Formula sum = formula_for(FORMULA_SUM, first);

    if (decoded->meta.category == ZYDIS_CATEGORY_CMOV)
        return plus(plus(formula_for(FORMULA_EITHER, first), first, 1), second, 1);
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return plus(sum, second, 1);
    case ZYDIS_MNEMONIC_LEA:
        return address_of(sum, second);
    case ZYDIS_MNEMONIC_ADD:
        return plus(plus(sum, first, 1), second, 1);
    case ZYDIS_MNEMONIC_SUB:
        return are_one_register(first, second) ? sum : plus(plus(sum, first, 1), second, -1);
    case ZYDIS_MNEMONIC_XOR:
        return are_one_register(first, second) ? sum : unknown;
    case ZYDIS_MNEMONIC_INC:
        return stepped(plus(sum, first, 1), 1);
    case ZYDIS_MNEMONIC_DEC:
        return stepped(plus(sum, first, 1), -1);
    case ZYDIS_MNEMONIC_NEG:
        return plus(sum, first, -1);
    case ZYDIS_MNEMONIC_SHL:
        return is_immediate(second) && second->imm.value.u < 32
                   ? plus(sum, first, (int64_t)1 << second->imm.value.u)
                   : unknown;
    case ZYDIS_MNEMONIC_IMUL:
        return decoded->operand_count_visible == 3 ? plus(sum, second, third->imm.value.s)
                                                   : unknown;
    case ZYDIS_MNEMONIC_AND:
        return is_immediate(second)
                   ? plus(plus(formula_for(FORMULA_MASK, first), first, 1), second, 1)
                   : unknown;
    case ZYDIS_MNEMONIC_PUSH:
        return pushed(first);
    case ZYDIS_MNEMONIC_POP:
        return popped(sum);
    default:
        return unknown;
    }
}

Formula formula_decode(const uint8_t *bytes, size_t size)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!size || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)) ||
        !decoded.operand_count)
        return unknown;
    return formula_of(&decoded, operands);
}
