#include "arch/x86/assemble/encode.h"

#include "arch/x86/translate/emit.h"

// Each try_ function varies one thing about the request, and calls the one above it.
typedef ZydisEncoderRequest Request;

static ZydisEncoderOperand *find_operand(Request *request, ZydisOperandType type)
{
    for (size_t i = 0; i < request->operand_count; i++)
        if (request->operands[i].type == type)
            return &request->operands[i];
    return NULL;
}

static ZydisRegisterClass class_of(const ZydisEncoderOperand *operand)
{
    return ZydisRegisterGetClass(operand->reg.value);
}

static Request with_operand(Request request, size_t index, ZydisEncoderOperand operand)
{
    if (request.operand_count < ZYDIS_ENCODER_MAX_OPERANDS && index <= request.operand_count) {
        for (size_t i = request.operand_count++; i > index; i--)
            request.operands[i] = request.operands[i - 1];
        request.operands[index] = operand;
    }
    return request;
}

static Request with_immediate(Request request, uint64_t value)
{
    ZydisEncoderOperand operand = { .type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm.u = value };

    return with_operand(request, request.operand_count, operand);
}

static Request without_operand(Request request, size_t index)
{
    for (request.operand_count--; index < request.operand_count; index++)
        request.operands[index] = request.operands[index + 1];
    return request;
}

static bool try_exactly(const Request *request, Assembled *result)
{
    ZyanUSize length = sizeof result->bytes;

    if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(request, result->bytes, &length)))
        return false;
    result->length = (uint8_t)length;
    return true;
}

// A disassembler may print an immediate with or without its sign.
static bool try_signs(Request request, Assembled *result)
{
    ZydisEncoderOperand *operand = find_operand(&request, ZYDIS_OPERAND_TYPE_IMMEDIATE);

    if (!operand)
        return try_exactly(&request, result);
    int64_t printed = operand->imm.s;
    int64_t values[] = { printed, (int32_t)printed, (int16_t)printed, (int8_t)printed,
                         (uint8_t)printed };
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        operand->imm.s = values[i];
        if ((!i || values[i] != values[i - 1]) && try_exactly(&request, result))
            return true;
    }
    return false;
}

static bool try_memory_sizes(Request request, Assembled *result)
{
    static const uint16_t sizes[] = { 8, 4, 16, 32, 64, 1, 2, 10, 6, 28, 108, 512, 576 };
    ZydisEncoderOperand *operand = find_operand(&request, ZYDIS_OPERAND_TYPE_MEMORY);

    if ((!operand || operand->mem.size) && try_signs(request, result))
        return true;
    for (size_t i = 0; operand && i < G_N_ELEMENTS(sizes); i++) {
        operand->mem.size = sizes[i];
        if (try_signs(request, result))
            return true;
    }
    return false;
}

// The encoder must be told which register of four goes in the immediate byte, and that an AVX-512
// instruction has no mask.
static bool try_vector_forms(Request request, Assembled *result)
{
    if (try_memory_sizes(request, result))
        return true;
    if (ZydisMnemonicGetString(request.mnemonic)[0] != 'v')
        return false;
    if (try_memory_sizes(with_operand(request, 1, emit_register(ZYDIS_REGISTER_K0)), result))
        return true;
    if (request.operand_count != 4)
        return false;
    request.operands[request.operands[3].reg.value ? 3 : 2].reg.is4 = true;
    return try_memory_sizes(request, result);
}

static bool is_implied(const ZydisEncoderOperand *operand)
{
    return operand->reg.value == ZYDIS_REGISTER_ST0 || operand->reg.value == ZYDIS_REGISTER_XMM0;
}

// Disassemblers differ on which implied operands they print, and on the order of a comparison's.
static bool try_shapes(Request request, Assembled *result)
{
    size_t count = request.operand_count;
    const ZydisEncoderOperand *first = &request.operands[0], *last = first + MAX(count, 1) - 1;
    bool x87 = ZydisMnemonicGetString(request.mnemonic)[0] == 'f';
    bool unordered = request.mnemonic == ZYDIS_MNEMONIC_CMP ||
                     request.mnemonic == ZYDIS_MNEMONIC_TEST ||
                     request.mnemonic == ZYDIS_MNEMONIC_XCHG;
    ZydisEncoderOperand top = emit_register(ZYDIS_REGISTER_ST0);

    if (try_vector_forms(request, result))
        return true;
    if (x87 && !count)
        return try_shapes(with_operand(request, 0, emit_register(ZYDIS_REGISTER_ST1)), result);
    if (x87 && count == 1)
        return try_vector_forms(with_operand(request, 0, top), result) ||
               try_vector_forms(with_operand(request, 1, top), result);
    if (x87 && is_implied(first) && try_vector_forms(without_operand(request, 0), result))
        return true;
    if (count > 1 && is_implied(last))
        return try_vector_forms(without_operand(request, count - 1), result);
    if (count == 2 && unordered)
        return try_vector_forms(with_operand(without_operand(request, 0), 1, *first), result);
    bool shifts = strchr("rs", ZydisMnemonicGetString(request.mnemonic)[0]);
    return count == 1 && shifts && try_vector_forms(with_immediate(request, 1), result);
}

static void resize_register(ZydisEncoderOperand *operand, uint16_t size)
{
    ZydisRegisterClass class = class_of(operand);

    if (class != ZYDIS_REGCLASS_GPR64 && class != ZYDIS_REGCLASS_GPR32)
        return;
    uint8_t id = (uint8_t)ZydisRegisterGetId(operand->reg.value);
    // ah to bh come between bl and spl.
    if (size == 1)
        operand->reg.value = ZydisRegisterEncode(ZYDIS_REGCLASS_GPR8, id < 4 ? id : id + 4);
    else if (size == 2)
        operand->reg.value = ZydisRegisterEncode(ZYDIS_REGCLASS_GPR16, id);
    else if (size == 4)
        operand->reg.value = ZydisRegisterEncode(ZYDIS_REGCLASS_GPR32, id);
}

// Go names a register without its width.
static bool try_register_sizes(const Request *request, uint16_t likeliest, Assembled *result)
{
    const uint16_t sizes[][2] = { { likeliest, likeliest }, { 4, 4 }, { 1, 1 }, { 8, 4 }, { 4, 1 },
                                  { likeliest, 1 } };

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        Request sized = *request;

        for (size_t j = 0; j < sized.operand_count; j++)
            resize_register(&sized.operands[j], sizes[i][j > 0]);
        if (try_shapes(sized, result))
            return true;
    }
    return false;
}

static Request request_for(unsigned bits, MnemonicReading reading, const Operands *operands)
{
    Request request = {
        .machine_mode = bits == 32 ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
        .allowed_encodings = ZYDIS_ENCODABLE_ENCODING_MAX_VALUE & ~ZYDIS_ENCODABLE_ENCODING_MVEX,
        .mnemonic = reading.mnemonic,
        .prefixes = operands->segment,
        .operand_count = operands->count,
        .evex.zeroing_mask = operands->zeroing,
    };

    memcpy(request.operands, operands->list, sizeof request.operands);
    ZydisEncoderOperand *memory = find_operand(&request, ZYDIS_OPERAND_TYPE_MEMORY);
    if (memory && !memory->mem.size)
        memory->mem.size = reading.size;
    if (memory &&
        (reading.mnemonic == ZYDIS_MNEMONIC_JMP || reading.mnemonic == ZYDIS_MNEMONIC_CALL))
        request.branch_type = ZYDIS_BRANCH_TYPE_NEAR;
    if (operands->mask)
        request = with_operand(request, 1, emit_register(operands->mask));
    return reading.folds_immediate ? with_immediate(request, 0) : request;
}

bool encode_any_form(const Dialect *dialect, ZydisInstructionAttributes prefixes,
                     MnemonicReading reading, const Operands *operands, Assembled *result)
{
    Request request = request_for(dialect->bits, reading, operands);

    request.prefixes |= prefixes;
    return dialect->go ? try_register_sizes(&request, reading.size ?: 8, result)
                       : try_shapes(request, result);
}
