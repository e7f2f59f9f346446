#include "arch/x86/decode/block.h"

static BlockInsnKind kind_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return BLOCK_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return BLOCK_CALL;
    case ZYDIS_MNEMONIC_RET:
        return BLOCK_RETURN;
    case ZYDIS_MNEMONIC_XBEGIN:
        return BLOCK_XBEGIN;
    case ZYDIS_MNEMONIC_SYSCALL:
        return BLOCK_SYSCALL;
    default:
        return decoded->raw.imm[0].is_relative ? BLOCK_CONDITIONAL : BLOCK_PLAIN;
    }
}

static bool writes_segment(const BlockInsn *insn)
{
    for (size_t i = 0; i < insn->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &insn->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_SEGMENT)
            return true;
    }
    return false;
}

static bool can_translate(const BlockInsn *insn)
{
    // Zydis knows these of the Xeon Phi coprocessor, whose encodings mean other things on a CPU.
    if (insn->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX)
        return false;
    switch (insn->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_ENCLU:
    case ZYDIS_MNEMONIC_WRFSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
        return false;
    case ZYDIS_MNEMONIC_SYSCALL:
        return true;
    default:
        return insn->decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR && !writes_segment(insn);
    }
}

bool block_decode_insn(const uint8_t *bytes, size_t size, uint64_t runtime_addr, BlockInsn *insn)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(
            ZydisDecoderDecodeFull(&decoder, bytes, size, &insn->decoded, insn->operands)) ||
        !can_translate(insn))
        return false;
    insn->runtime_addr = runtime_addr;
    insn->bytes = bytes;
    insn->kind = kind_of(&insn->decoded);
    return true;
}

bool block_decode(const uint8_t *bytes, size_t size, uint64_t runtime_addr, Block *block)
{
    size_t at = 0;

    for (block->count = 0; block->count < BLOCK_MAX_INSNS && at < size;) {
        BlockInsn *insn = &block->insns[block->count];

        if (!block_decode_insn(bytes + at, size - at, runtime_addr + at, insn))
            break;
        at += insn->decoded.length;
        block->count++;
        if (insn->kind != BLOCK_PLAIN)
            break;
    }
    return block->count > 0;
}

uint64_t block_insn_target(const BlockInsn *insn)
{
    if (!insn->decoded.raw.imm[0].is_relative)
        return 0;
    return block_insn_end(insn) + insn->decoded.raw.imm[0].value.u;
}

bool block_insn_fixed_address(const BlockInsn *insn, const ZydisDecodedOperand *operand,
                              uint64_t *runtime_addr)
{
    bool relative = ZydisRegisterGetClass(operand->mem.base) == ZYDIS_REGCLASS_IP;

    if (!relative && (operand->mem.base || operand->mem.index))
        return false;
    *runtime_addr = (relative ? block_insn_end(insn) : 0) + (uint64_t)operand->mem.disp.value;
    if (insn->decoded.address_width == 32)
        *runtime_addr &= UINT32_MAX;
    return true;
}
