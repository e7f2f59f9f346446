#include "arch/x86/translate/relocate.h"

#include <glib.h>

enum {
    MODRM_REG_FIELD = 0x38,
    MODRM_BASE_DISP32 = 0x80,
    OPCODE_JCC_SHORT = 0x70,
    OPCODE_JUMP_SHORT = 0xeb,
    PREFIX_ADDRESS_SIZE = 0x67,
};

static const ZydisDecodedOperand *relative_operand(const BlockInsn *insn)
{
    for (size_t i = 0; i < insn->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &insn->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            ZydisRegisterGetClass(operand->mem.base) == ZYDIS_REGCLASS_IP)
            return operand;
    }
    return NULL;
}

bool relocate_uses_register(const BlockInsn *insn, ZydisRegister reg)
{
    for (size_t i = 0; i < insn->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &insn->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            block_whole_register(operand->reg.value) == reg)
            return true;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (block_whole_register(operand->mem.base) == reg ||
             block_whole_register(operand->mem.index) == reg))
            return true;
    }
    return false;
}

// A rip-relative operand ignores the prefix bit that selects r8 to r15, so it may be set.
static bool selects_upper_base(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return !decoded->raw.xop.B;
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return !decoded->raw.vex.B;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return !decoded->raw.evex.B;
    default:
        return decoded->raw.rex.B;
    }
}

// A free register that can replace rip through a change to the ModRM byte alone. No instruction
// uses all of these; number 4 would need a SIB byte.
ZydisRegister relocate_scratch(const BlockInsn *insn)
{
    static const uint8_t numbers[] = { 7, 6, 5, 3, 2, 1 };
    ZydisRegister first =
        selects_upper_base(&insn->decoded) ? ZYDIS_REGISTER_R8 : ZYDIS_REGISTER_RAX;

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (!relocate_uses_register(insn, first + numbers[i]))
            return first + numbers[i];
    }
    return first;
}

static void copy_with_address(Emitter *emitter, const BlockInsn *insn, uint8_t modrm,
                              int32_t displacement)
{
    uint8_t bytes[INSN_MAX_BYTES];

    memcpy(bytes, insn->bytes, insn->decoded.length);
    bytes[insn->decoded.raw.modrm.offset] = modrm;
    memcpy(bytes + insn->decoded.raw.disp.offset, &displacement, sizeof displacement);
    emit_bytes(emitter, bytes, insn->decoded.length);
}

void relocate_through(Emitter *emitter, const BlockInsn *insn, ZydisRegister scratch)
{
    int reg_field = insn->bytes[insn->decoded.raw.modrm.offset] & MODRM_REG_FIELD;
    int modrm = MODRM_BASE_DISP32 | reg_field | (ZydisRegisterGetId(scratch) & 7);

    copy_with_address(emitter, insn, (uint8_t)modrm, 0);
}

bool relocate_nearby(Emitter *emitter, const BlockInsn *insn, uint64_t *operand_addr)
{
    const ZydisDecodedOperand *operand = relative_operand(insn);

    if (!operand || !block_insn_fixed_address(insn, operand, operand_addr)) {
        emit_bytes(emitter, insn->bytes, insn->decoded.length);
        return true;
    }
    int64_t distance = (int64_t)(*operand_addr - emit_here(emitter) - insn->decoded.length);
    if (distance != (int32_t)distance)
        return false;
    copy_with_address(emitter, insn, insn->bytes[insn->decoded.raw.modrm.offset],
                      (int32_t)distance);
    return true;
}

static void relocate_plain(const Relocator *relocator, Emitter *emitter, const BlockInsn *insn)
{
    uint64_t operand_addr;

    if (relocate_nearby(emitter, insn, &operand_addr))
        return;
    ZydisRegister scratch = relocate_scratch(insn);
    emit_save(emitter, relocator->spill, scratch);
    emit_set_register(emitter, scratch, operand_addr);
    relocate_through(emitter, insn, scratch);
    emit_restore(emitter, scratch, relocator->spill);
}

// Emits the same test with a distance of one byte, still to be filled in.
static void copy_as_short_branch(Emitter *emitter, const ZydisDecodedInstruction *decoded)
{
    bool is_near = decoded->opcode_map == ZYDIS_OPCODE_MAP_0F;
    uint8_t opcode = is_near ? OPCODE_JCC_SHORT | (decoded->opcode & 0xf) : decoded->opcode;

    if (decoded->address_width == 32) // loop and jrcxz then count in ecx
        emit_bytes(emitter, &(uint8_t){ PREFIX_ADDRESS_SIZE }, 1);
    emit_bytes(emitter, (uint8_t[]){ opcode, 0 }, 2);
}

static void relocate_conditional(const Relocator *relocator, Emitter *emitter,
                                 const BlockInsn *insn)
{
    copy_as_short_branch(emitter, &insn->decoded);
    size_t after_branch = emitter->size;

    relocator->to_fixed(relocator->context, emitter, block_insn_end(insn), false);
    if (emitter->failed)
        return;
    g_assert(emitter->size - after_branch <= INT8_MAX);
    emitter->bytes[after_branch - 1] = (uint8_t)(emitter->size - after_branch);
    relocator->to_fixed(relocator->context, emitter, block_insn_target(insn), true);
}

void relocate_load_target(Emitter *emitter, const BlockInsn *insn, ZydisRegister reg)
{
    const ZydisDecodedOperand *operand = &insn->operands[0];
    ZydisEncoderOperand memory = emit_memory(operand->mem.base, operand->mem.disp.value, 8);
    uint64_t operand_addr;

    memory.mem.index = operand->mem.index;
    memory.mem.scale = operand->mem.scale;
    if (block_insn_fixed_address(insn, operand, &operand_addr)) {
        emit_set_register(emitter, reg, operand_addr);
        memory = emit_memory(reg, 0, 8);
    }
    ZydisEncoderRequest request = {
        .mnemonic = ZYDIS_MNEMONIC_MOV,
        .prefixes =
            insn->decoded.attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS),
        .operand_count = 2,
        .operands = { emit_register(reg), memory },
    };
    emit_request(emitter, &request);
}

static void save_indirect_target(const Relocator *relocator, Emitter *emitter,
                                 const BlockInsn *insn)
{
    if (insn->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        emit_save(emitter, relocator->target, insn->operands[0].reg.value);
        return;
    }
    emit_save(emitter, relocator->spill, ZYDIS_REGISTER_RAX);
    relocate_load_target(emitter, insn, ZYDIS_REGISTER_RAX);
    emit_save(emitter, relocator->target, ZYDIS_REGISTER_RAX);
    emit_restore(emitter, ZYDIS_REGISTER_RAX, relocator->spill);
}

static void relocate_jump_or_call(const Relocator *relocator, Emitter *emitter,
                                  const BlockInsn *insn)
{
    bool direct = insn->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

    if (!direct)
        save_indirect_target(relocator, emitter, insn);
    if (insn->kind == BLOCK_CALL)
        emit_push(emitter, block_insn_end(insn));
    if (direct)
        relocator->to_fixed(relocator->context, emitter, block_insn_target(insn), true);
    else
        relocator->to_computed(relocator->context, emitter);
}

static void relocate_return(const Relocator *relocator, Emitter *emitter, const BlockInsn *insn)
{
    emit_unary(emitter, ZYDIS_MNEMONIC_POP, emit_slot(emitter, relocator->target, 8));
    if (insn->decoded.operand_count_visible)
        emit_binary(emitter, ZYDIS_MNEMONIC_LEA, emit_register(ZYDIS_REGISTER_RSP),
                    emit_memory(ZYDIS_REGISTER_RSP, insn->operands[0].imm.value.s, 8));
    relocator->to_computed(relocator->context, emitter);
}

void relocate(const Relocator *relocator, Emitter *emitter, const BlockInsn *insn)
{
    switch (insn->kind) {
    case BLOCK_PLAIN:
        relocate_plain(relocator, emitter, insn);
        break;
    case BLOCK_CONDITIONAL:
        relocate_conditional(relocator, emitter, insn);
        break;
    case BLOCK_JUMP:
    case BLOCK_CALL:
        relocate_jump_or_call(relocator, emitter, insn);
        break;
    case BLOCK_RETURN:
        relocate_return(relocator, emitter, insn);
        break;
    case BLOCK_XBEGIN:
        emit_set_register(emitter, ZYDIS_REGISTER_RAX, 0); // the status that advises no retry
        relocator->to_fixed(relocator->context, emitter, block_insn_target(insn), true);
        break;
    case BLOCK_SYSCALL:
        g_assert_not_reached();
    }
}

static void drop_return_address(Emitter *emitter, const BlockInsn *insn)
{
    int64_t arguments = insn->decoded.operand_count_visible ? insn->operands[0].imm.value.s : 0;

    emit_binary(emitter, ZYDIS_MNEMONIC_LEA, emit_register(ZYDIS_REGISTER_RSP),
                emit_memory(ZYDIS_REGISTER_RSP, 8 + arguments, 8));
}

bool relocate_straight(Slot spill, Emitter *emitter, const BlockInsn *insn)
{
    if (insn->kind == BLOCK_CALL)
        emit_push(emitter, block_insn_end(insn));
    if (insn->kind == BLOCK_RETURN)
        drop_return_address(emitter, insn);

    if (insn->kind == BLOCK_PLAIN)
        relocate_plain(&(Relocator){ .spill = spill }, emitter, insn);
    else if (insn->kind == BLOCK_CONDITIONAL)
        copy_as_short_branch(emitter, &insn->decoded);
    else
        emit_bytes(emitter, (uint8_t[]){ OPCODE_JUMP_SHORT, 0 }, 2);
    return insn->kind != BLOCK_SYSCALL && insn->kind != BLOCK_XBEGIN;
}
