#include "arch/x86/translate/emit.h"

#include <string.h>

ZydisEncoderOperand emit_register(ZydisRegister reg)
{
    return (ZydisEncoderOperand){ .type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = reg };
}

ZydisEncoderOperand emit_immediate(int64_t value)
{
    return (ZydisEncoderOperand){ .type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.s = value };
}

ZydisEncoderOperand emit_memory(ZydisRegister base, int64_t displacement, uint16_t size)
{
    return (ZydisEncoderOperand){
        .type = ZYDIS_OPERAND_TYPE_MEMORY,
        .mem = { .base = base, .displacement = displacement, .size = size },
    };
}

ZydisEncoderOperand emit_slot(const Emitter *emitter, Slot slot, uint16_t size)
{
    return emit_memory(ZYDIS_REGISTER_RIP, (int64_t)(emitter->slots_addr + slot), size);
}

void emit_bytes(Emitter *emitter, const uint8_t *bytes, size_t size)
{
    if (size > emitter->capacity - emitter->size) {
        emitter->failed = true;
        return;
    }
    memcpy(emitter->bytes + emitter->size, bytes, size);
    emitter->size += size;
}

void emit_request(Emitter *emitter, ZydisEncoderRequest *request)
{
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    ZyanUSize size = sizeof bytes;

    request->machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    if (ZYAN_FAILED(
            ZydisEncoderEncodeInstructionAbsolute(request, bytes, &size, emit_here(emitter))))
        emitter->failed = true;
    else
        emit_bytes(emitter, bytes, size);
}

void emit_unary(Emitter *emitter, ZydisMnemonic mnemonic, ZydisEncoderOperand operand)
{
    emit_request(emitter, &(ZydisEncoderRequest){
                              .mnemonic = mnemonic, .operand_count = 1, .operands = { operand } });
}

void emit_binary(Emitter *emitter, ZydisMnemonic mnemonic, ZydisEncoderOperand destination,
                 ZydisEncoderOperand source)
{
    ZydisEncoderRequest request = {
        .mnemonic = mnemonic,
        .operand_count = 2,
        .operands = { destination, source },
    };

    emit_request(emitter, &request);
}

// VEX cannot name a zmm register or the upper sixteen, and EVEX needs AVX-512.
static void save_vector(Emitter *emitter, Slot slot, ZydisRegister reg)
{
    uint16_t size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
    ZydisEncoderOperand memory = emit_slot(emitter, slot, size);
    ZydisEncoderRequest evex = {
        .mnemonic = ZYDIS_MNEMONIC_VMOVDQU64,
        .operand_count = 3,
        .operands = { memory, emit_register(ZYDIS_REGISTER_K0), emit_register(reg) },
    };

    if (size == 64 || ZydisRegisterGetId(reg) >= 16)
        emit_request(emitter, &evex);
    else
        emit_binary(emitter, ZYDIS_MNEMONIC_VMOVDQU, memory, emit_register(reg));
}

void emit_save(Emitter *emitter, Slot slot, ZydisRegister reg)
{
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR64:
        emit_binary(emitter, ZYDIS_MNEMONIC_MOV, emit_slot(emitter, slot, 8), emit_register(reg));
        break;
    case ZYDIS_REGCLASS_MASK:
        emit_binary(emitter, ZYDIS_MNEMONIC_KMOVW, emit_slot(emitter, slot, 2), emit_register(reg));
        break;
    default:
        save_vector(emitter, slot, reg);
    }
}

void emit_restore(Emitter *emitter, ZydisRegister reg, Slot slot)
{
    emit_binary(emitter, ZYDIS_MNEMONIC_MOV, emit_register(reg), emit_slot(emitter, slot, 8));
}

void emit_set_register(Emitter *emitter, ZydisRegister reg, uint64_t value)
{
    emit_binary(emitter, ZYDIS_MNEMONIC_MOV, emit_register(reg), emit_immediate((int64_t)value));
}

// An immediate that is stored or pushed has 32 bits, and is sign-extended. This puts the upper
// half of the 8 bytes at `memory` right.
static void mend_upper_half(Emitter *emitter, ZydisEncoderOperand memory, uint64_t value)
{
    if ((int64_t)value == (int32_t)value)
        return;
    memory.mem.displacement += 4;
    memory.mem.size = 4;
    emit_binary(emitter, ZYDIS_MNEMONIC_MOV, memory, emit_immediate((int32_t)(value >> 32)));
}

void emit_set_slot(Emitter *emitter, Slot slot, uint64_t value)
{
    ZydisEncoderOperand memory = emit_slot(emitter, slot, 8);

    emit_binary(emitter, ZYDIS_MNEMONIC_MOV, memory, emit_immediate((int32_t)value));
    mend_upper_half(emitter, memory, value);
}

void emit_push(Emitter *emitter, uint64_t value)
{
    emit_unary(emitter, ZYDIS_MNEMONIC_PUSH, emit_immediate((int32_t)value));
    mend_upper_half(emitter, emit_memory(ZYDIS_REGISTER_RSP, 0, 8), value);
}
