// The variants that take an instruction's result from the stream.
//
// A cheap one stores the result less the inputs, and adds them back. Its result thus still waits
// for them, and an innocent link in a slow chain gains nothing.
#include "arch/x86/variant/site.h"

#include "arch/x86/decode/registers.h"

#include <glib.h>

#define GPRS ((RegSet)0xffff << INSN_REG_GPR)
#define VECTORS ((RegSet)0xffffffff << INSN_REG_VECTOR)
#define FLAGS ((RegSet)1 << INSN_REG_CARRY | (RegSet)1 << INSN_REG_FLAGS)

typedef enum { VECTOR_MOVE, VECTOR_XOR, VECTOR_OR } VectorOp;

static unsigned lowest(RegSet set)
{
    return (unsigned)__builtin_ctzll(set);
}

static ZydisRegister first_gpr(RegSet set)
{
    return ZYDIS_REGISTER_RAX + lowest(set) - INSN_REG_GPR;
}

static RegSet outputs(const VariantSite *site)
{
    return site->facts.writes & ~FLAGS;
}

// The bytes of its widest vector register.
static uint16_t vector_bytes(const VariantSite *site)
{
    uint16_t size = 16;

    for (size_t i = 0; i < site->insn->decoded.operand_count; i++) {
        if (site->insn->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER)
            size = MAX(size, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64,
                                                   site->insn->operands[i].reg.value) /
                                 8);
    }
    return size;
}

static ZydisEncoderOperand first_vector(const VariantSite *site, RegSet set)
{
    uint16_t size = vector_bytes(site);
    ZydisRegister first = size == 64   ? ZYDIS_REGISTER_ZMM0
                          : size == 32 ? ZYDIS_REGISTER_YMM0
                                       : ZYDIS_REGISTER_XMM0;

    return emit_register(first + lowest(set) - INSN_REG_VECTOR);
}

// In the instruction's own encoding, which decides what becomes of a register's upper part.
static void emit_vector(const VariantSite *site, VectorOp op, ZydisEncoderOperand to,
                        ZydisEncoderOperand from)
{
    static const ZydisMnemonic mnemonics[][3] = {
        [VECTOR_MOVE] = { ZYDIS_MNEMONIC_MOVUPS, ZYDIS_MNEMONIC_VMOVUPS, ZYDIS_MNEMONIC_VMOVDQU64 },
        [VECTOR_XOR] = { ZYDIS_MNEMONIC_XORPS, ZYDIS_MNEMONIC_VXORPS, ZYDIS_MNEMONIC_VPXORQ },
        [VECTOR_OR] = { ZYDIS_MNEMONIC_ORPS, ZYDIS_MNEMONIC_VORPS, ZYDIS_MNEMONIC_VPORQ },
    };
    ZydisInstructionEncoding encoding = site->insn->decoded.encoding;
    bool legacy = encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    bool evex = encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    ZydisEncoderRequest request = { .mnemonic = mnemonics[op][legacy ? 0 : evex ? 2 : 1] };

    request.operands[request.operand_count++] = to;
    if (evex)
        request.operands[request.operand_count++] = emit_register(ZYDIS_REGISTER_K0);
    if (op != VECTOR_MOVE && !legacy)
        request.operands[request.operand_count++] = to;
    request.operands[request.operand_count++] = from;
    emit_request(site->emitter, &request);
}

// One or two general registers, or else one vector register.
unsigned cut_record_bytes(const VariantSite *site)
{
    RegSet results = outputs(site);
    unsigned count = (unsigned)__builtin_popcountll(results);

    if (site->insn->kind != BLOCK_PLAIN || site->facts.op == OP_STRING ||
        results & regset_of(INSN_REG_RSP))
        return 0;
    if (!(results & ~GPRS))
        return count <= 2 ? 8 * count : 0;
    return count == 1 && results & VECTORS ? vector_bytes(site) : 0;
}

static void transfer_results(const VariantSite *site, bool to_record)
{
    unsigned offset = 0;

    for (RegSet left = outputs(site); left; left &= left - 1, offset += 8) {
        bool vector = left & VECTORS;
        ZydisEncoderOperand ends[] = {
            vector ? first_vector(site, left) : emit_register(first_gpr(left)),
            variant_record(site, offset, vector ? vector_bytes(site) : 8),
        };

        if (vector)
            emit_vector(site, VECTOR_MOVE, ends[to_record], ends[!to_record]);
        else
            variant_move(site, ends[to_record], ends[!to_record]);
    }
}

void cut_record(const VariantSite *site)
{
    site->keep(site->context);
    transfer_results(site, true);
}

void cut_vary(const VariantSite *site)
{
    RegSet results = outputs(site);

    site->keep(site->context);
    if (results & GPRS && !(results & (results - 1)))
        variant_move(site, emit_register(first_gpr(results)), emit_register(site->scratch));
    else
        transfer_results(site, false);
}

// For cpuid, rdtscp, pause and repne scas: the fix is not to run them. They have up to four
// results.
unsigned skip_record_bytes(const VariantSite *site)
{
    const Insn *facts = &site->facts;
    unsigned count = (unsigned)__builtin_popcountll(outputs(site));
    bool avoidable = facts->op == OP_STRING || facts->meaning == MEANS_VM_EXIT ||
                     facts->meaning == MEANS_READ_CLOCK || facts->meaning == MEANS_SPIN_HINT;

    if (!avoidable || site->insn->kind != BLOCK_PLAIN || facts->stores || outputs(site) & ~GPRS ||
        count > 4)
        return 0;
    return count > 2 ? 32 : 16;
}

void skip_vary(const VariantSite *site)
{
    transfer_results(site, false);
}

// Its results may differ from one run to the next, so the baseline takes the recorded ones too.
void skip_burden(const VariantSite *site)
{
    site->keep(site->context);
    transfer_results(site, false);
}

// The dependences that it keeps must lie within one register file.
unsigned cheap_record_bytes(const VariantSite *site)
{
    RegSet file = outputs(site) & GPRS ? GPRS : VECTORS;

    if (site->facts.stores || site->facts.reads & ~file || single_record_bytes(site))
        return 0;
    return cut_record_bytes(site);
}

// Adds the inputs to the scratch register, giving `to`. The likeliest to come late goes last.
static void add_inputs(const VariantSite *site, ZydisRegister to)
{
    RegSet inputs = (site->facts.reads | site->facts.address_reads | site->awaited) & GPRS;
    RegSet last = inputs & site->awaited ?: inputs & outputs(site) ?: inputs;

    last &= -last;
    for (RegSet left = inputs & ~last; left; left &= left - 1)
        variant_add(site, site->scratch, first_gpr(left), site->scratch, 1, 0);
    if (last)
        variant_add(site, to, first_gpr(last), site->scratch, 1, 0);
    else
        variant_move(site, emit_register(to), emit_register(site->scratch));
}

static void record_general(const VariantSite *site)
{
    RegSet results = outputs(site), second = results & (results - 1);
    ZydisEncoderOperand scratch = emit_register(site->scratch);

    emit_set_register(site->emitter, site->scratch, 0);
    add_inputs(site, site->scratch);
    site->keep(site->context);
    variant_subtract_from(site, first_gpr(results), 0);
    variant_move(site, variant_record(site, 0, 8), scratch);
    if (!second)
        return;
    variant_move(site, scratch, emit_register(first_gpr(results)));
    variant_subtract_from(site, first_gpr(second), 0);
    variant_move(site, variant_record(site, 8, 8), scratch);
}

static void vary_general(const VariantSite *site)
{
    RegSet results = outputs(site), second = results & (results - 1);

    add_inputs(site, first_gpr(results));
    if (second) {
        variant_move(site, emit_register(site->scratch), variant_record(site, 8, 8));
        variant_add(site, first_gpr(second), first_gpr(results), site->scratch, 1, 0);
    }
    if (site->facts.stack_change)
        variant_add(site, ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_NONE, 0,
                    site->facts.stack_change);
}

// Sets the result's register to the record and the inputs, combined.
static void vary_vector(const VariantSite *site)
{
    ZydisEncoderOperand result = first_vector(site, outputs(site));
    RegSet inputs = (site->facts.reads | site->awaited) & VECTORS;

    emit_vector(site, inputs & outputs(site) ? VECTOR_XOR : VECTOR_MOVE, result,
                variant_record(site, 0, vector_bytes(site)));
    for (RegSet left = inputs & ~outputs(site); left; left &= left - 1)
        emit_vector(site, VECTOR_XOR, result, first_vector(site, left));
}

// With a record of zeros, the variant gives the inputs alone. The result's register is borrowed.
static void record_vector(const VariantSite *site)
{
    uint16_t size = vector_bytes(site);
    ZydisEncoderOperand result = first_vector(site, outputs(site));
    ZydisEncoderOperand record = variant_record(site, 0, size);
    ZydisEncoderOperand saved = emit_slot(site->emitter, PATCH_SLOT(vector), size);

    for (unsigned at = 0; at < size; at += 8)
        variant_move(site, variant_record(site, at, 8), emit_immediate(0));
    emit_vector(site, VECTOR_MOVE, saved, result);
    vary_vector(site);
    emit_vector(site, VECTOR_MOVE, record, result);
    emit_vector(site, VECTOR_MOVE, result, saved);
    site->keep(site->context);
    emit_vector(site, VECTOR_MOVE, saved, result);
    emit_vector(site, VECTOR_XOR, result, record);
    emit_vector(site, VECTOR_MOVE, record, result);
    emit_vector(site, VECTOR_MOVE, result, saved);
}

void cheap_record(const VariantSite *site)
{
    (outputs(site) & GPRS ? record_general : record_vector)(site);
}

bool cheap_starts_with_record(const VariantSite *site)
{
    return outputs(site) & VECTORS;
}

void cheap_vary(const VariantSite *site)
{
    (outputs(site) & GPRS ? vary_general : vary_vector)(site);
}

// Nothing is cheaper than these. Run time is convex in an instruction's cost, so what it takes to
// pay that cost again is the most that its removal could save.
unsigned single_record_bytes(const VariantSite *site)
{
    const Insn *facts = &site->facts;
    bool simple = facts->op == OP_NONE || facts->op == OP_ALU || facts->op == OP_VECTOR;
    bool repeatable = !(facts->writes & (facts->reads | facts->address_reads));
    bool delayable = outputs(site) && !(outputs(site) & ~(GPRS | VECTORS));

    if (!simple || site->insn->kind != BLOCK_PLAIN || facts->locked || facts->stack_change ||
        (facts->loads && (facts->stores || outputs(site))) ||
        outputs(site) & regset_of(INSN_REG_RSP))
        return 0;
    return repeatable || delayable ? 8 : 0;
}

// One that feeds on its own result cannot run twice, so a cycle is added to the result instead.
void single_burden(const VariantSite *site)
{
    RegSet results = outputs(site);

    site->keep(site->context);
    if (!(site->facts.writes & (site->facts.reads | site->facts.address_reads)))
        site->keep(site->context);
    else if (results & GPRS)
        variant_add(site, first_gpr(results), ZYDIS_REGISTER_NONE, first_gpr(results), 1, 0);
    else
        emit_vector(site, VECTOR_OR, first_vector(site, results), first_vector(site, results));
}
