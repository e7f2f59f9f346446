#include "arch/x86/probe/probe.h"

#include "arch/x86/translate/emit.h"

#include <glib.h>

// Nonzero as a shift count, a mask or a source to search, and small enough to be a bit offset.
#define OPERAND_VALUE 0x55

typedef struct {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisRegister base; // holds the address of the scratch memory
} Probed;

static const ZydisRegister callee_saved[] = { ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RBP,
                                              ZYDIS_REGISTER_R12, ZYDIS_REGISTER_R13,
                                              ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15 };

static ZydisRegister whole(ZydisRegister reg)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

static bool is_general(ZydisRegister reg)
{
    return ZydisRegisterGetClass(whole(reg)) == ZYDIS_REGCLASS_GPR64;
}

static bool is_vector(ZydisRegister reg)
{
    return ZydisRegisterGetClass(whole(reg)) == ZYDIS_REGCLASS_ZMM;
}

static bool is_ordinary(const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
               operand->mem.type == ZYDIS_MEMOP_TYPE_MEM;
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

    ZydisRegister reg = operand->reg.value;
    ZydisRegisterClass class = ZydisRegisterGetClass(reg);
    return is_general(reg)
               ? whole(reg) != ZYDIS_REGISTER_RSP
               : is_vector(reg) || class == ZYDIS_REGCLASS_MASK || class == ZYDIS_REGCLASS_FLAGS;
}

static bool names(const Probed *probed, ZydisRegister reg)
{
    for (unsigned i = 0; i < probed->decoded.operand_count; i++)
        if (probed->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            whole(probed->operands[i].reg.value) == reg)
            return true;
    return false;
}

static bool decode(const uint8_t *bytes, size_t length, Probed *probed)
{
    ZydisDecoder decoder;

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(
            ZydisDecoderDecodeFull(&decoder, bytes, length, &probed->decoded, probed->operands)) ||
        probed->decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
        !probed->decoded.operand_count_visible)
        return false;
    for (unsigned i = 0; i < probed->decoded.operand_count; i++)
        if (!is_ordinary(&probed->operands[i]))
            return false;
    // An instruction that names ah cannot also name r8, and these come first.
    for (probed->base = ZYDIS_REGISTER_RSI; names(probed, probed->base);)
        probed->base++;
    return true;
}

static void clear_vector(Emitter *emitter, const Probed *probed, ZydisRegister reg)
{
    uint8_t id = (uint8_t)ZydisRegisterGetId(reg);
    ZydisEncoderOperand low = emit_register(ZydisRegisterEncode(ZYDIS_REGCLASS_XMM, id));

    if (probed->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        emit_binary(emitter, ZYDIS_MNEMONIC_PXOR, low, low);
    else if (id < 16)
        emit_request(emitter, &(ZydisEncoderRequest){ .mnemonic = ZYDIS_MNEMONIC_VPXOR,
                                                      .operand_count = 3,
                                                      .operands = { low, low, low } });
    else
        emit_request(emitter,
                     &(ZydisEncoderRequest){
                         .mnemonic = ZYDIS_MNEMONIC_VPXORD,
                         .operand_count = 4,
                         .operands = { low, emit_register(ZYDIS_REGISTER_K0), low, low } });
}

// Fresh values cut every dependence on the repeat before, even a false one.
static void set_registers(Emitter *emitter, const Probed *probed, ZydisOperandActions actions)
{
    for (unsigned i = 0; i < probed->decoded.operand_count; i++) {
        ZydisRegister reg = probed->operands[i].reg.value;

        if (probed->operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(probed->operands[i].actions & actions))
            continue;
        if (is_general(reg))
            emit_set_register(emitter, whole(reg), OPERAND_VALUE);
        else if (is_vector(reg))
            clear_vector(emitter, probed, reg);
        else if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_FLAGS)
            emit_binary(emitter, ZYDIS_MNEMONIC_TEST, emit_register(probed->base),
                        emit_register(probed->base));
    }
}

static void emit_repeat(Emitter *emitter, const Probed *probed, int64_t offset)
{
    ZydisEncoderRequest request;

    emitter->failed |= ZYAN_FAILED(ZydisEncoderDecodedInstructionToEncoderRequest(
        &probed->decoded, probed->operands, probed->decoded.operand_count_visible, &request));
    if (emitter->failed)
        return;
    request.prefixes &= ~(ZydisInstructionAttributes)ZYDIS_ATTRIB_HAS_SEGMENT;
    request.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_NONE;
    for (unsigned i = 0; i < request.operand_count; i++)
        if (request.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            request.operands[i] = emit_memory(probed->base, offset, request.operands[i].mem.size);
    emit_request(emitter, &request);
}

bool probe_write(const uint8_t *bytes, size_t length, uint8_t *code)
{
    Emitter emitter = { code, .capacity = PROBE_CODE_BYTES };
    Probed probed;

    if (!decode(bytes, length, &probed))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(callee_saved); i++)
        emit_unary(&emitter, ZYDIS_MNEMONIC_PUSH, emit_register(callee_saved[i]));
    emit_binary(&emitter, ZYDIS_MNEMONIC_MOV, emit_register(probed.base),
                emit_register(ZYDIS_REGISTER_RDI));
    set_registers(&emitter, &probed, ZYDIS_OPERAND_ACTION_MASK_READ);
    for (int64_t offset = 0; offset < PROBE_SCRATCH_BYTES;
         offset += PROBE_SCRATCH_BYTES / PROBE_REPEATS) {
        set_registers(&emitter, &probed, ZYDIS_OPERAND_ACTION_MASK_WRITE);
        emit_repeat(&emitter, &probed, offset);
    }
    // Vector registers that are left wide slow the legacy instructions that follow.
    if (probed.decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
        probed.decoded.avx.vector_length > 128)
        emit_request(&emitter, &(ZydisEncoderRequest){ .mnemonic = ZYDIS_MNEMONIC_VZEROUPPER });
    for (size_t i = G_N_ELEMENTS(callee_saved); i--;)
        emit_unary(&emitter, ZYDIS_MNEMONIC_POP, emit_register(callee_saved[i]));
    emit_request(&emitter, &(ZydisEncoderRequest){ .mnemonic = ZYDIS_MNEMONIC_RET });
    return !emitter.failed;
}
