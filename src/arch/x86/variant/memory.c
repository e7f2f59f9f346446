// The variants that change how an instruction reaches memory.
#include "arch/x86/variant/site.h"

#include <glib.h>

// Enough to cover a miss in a tight loop, and too few for the lines to be lost again.
#define PREFETCH_AHEAD 32
#define PREFIX_LOCK 0xf0

// The one that it reads, if it has two, as `call [rax]` and `push [rax]` do.
static const ZydisDecodedOperand *memory_operand(const BlockInsn *insn)
{
    for (size_t i = 0; i < insn->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &insn->operands[i];

        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        bool plain = operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
                     operand->mem.segment != ZYDIS_REGISTER_FS &&
                     operand->mem.segment != ZYDIS_REGISTER_GS;

        return plain && insn->decoded.address_width == 64 ? operand : NULL;
    }
    return NULL;
}

static bool operand_is_stored(const VariantSite *site)
{
    return memory_operand(site->insn)->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static bool operand_is_loaded(const VariantSite *site)
{
    return memory_operand(site->insn)->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
}

static ZydisRegister base_of(const ZydisDecodedOperand *operand)
{
    return operand->mem.base == ZYDIS_REGISTER_RIP ? ZYDIS_REGISTER_NONE : operand->mem.base;
}

static ZydisRegister scratch_for(const VariantSite *site, unsigned size)
{
    return size == 8 ? site->scratch : site->scratch - ZYDIS_REGISTER_RAX + ZYDIS_REGISTER_EAX;
}

// Leaves the address in the scratch register too.
static void log_access(const VariantSite *site, unsigned lost_bytes)
{
    const ZydisDecodedOperand *operand = memory_operand(site->insn);
    int64_t pushed = site->facts.has_memory ? 0 : MIN(site->facts.stack_change, 0);
    uint64_t fixed_addr;

    if (block_insn_fixed_address(site->insn, operand, &fixed_addr))
        emit_set_register(site->emitter, site->scratch, fixed_addr);
    else
        variant_add(site, site->scratch, operand->mem.base, operand->mem.index, operand->mem.scale,
                    operand->mem.disp.value + pushed);
    variant_move(site, variant_record(site, VARIANT_LOG_DISTANCE, 8), emit_register(site->scratch));
    variant_move(site, variant_record(site, VARIANT_LOG_DISTANCE + 7, 1),
                 emit_immediate(lost_bytes));
}

unsigned prefetch_record_bytes(const VariantSite *site)
{
    bool touches = site->facts.loads || site->facts.stores || site->facts.op == OP_PREFETCH;

    return touches && memory_operand(site->insn) ? 8 : 0;
}

void prefetch_record(const VariantSite *site)
{
    int64_t earlier = site->record_at - (int64_t)site->stride * PREFETCH_AHEAD;

    log_access(site, 0);
    variant_move(site, emit_memory(site->pointer, earlier, 8), emit_register(site->scratch));
    site->keep(site->context);
}

void prefetch_vary(const VariantSite *site)
{
    emit_unary(site->emitter,
               operand_is_stored(site) ? ZYDIS_MNEMONIC_PREFETCHW : ZYDIS_MNEMONIC_PREFETCHT0,
               emit_memory(site->scratch, 0, 1));
    site->keep(site->context);
}

// The record's first half turns the operand's registers into the new address, so that the access
// still waits for them. The second half holds the value that it loads.
unsigned hit_record_bytes(const VariantSite *site)
{
    const ZydisDecodedOperand *operand = memory_operand(site->insn);
    unsigned size = operand ? operand->size / 8 : 0;

    if (!size || size > 64 || size & (size - 1) || !site->facts.has_memory ||
        !(site->facts.loads || site->facts.stores) || site->insn->kind == BLOCK_CALL)
        return 0;
    if (!operand_is_loaded(site))
        return 8;
    return operand_is_stored(site) && size > 8 ? 0 : 2 * MAX(size, 8);
}

static void record_loaded_value(const VariantSite *site, unsigned size)
{
    uint16_t piece = (uint16_t)MIN(size, 8);
    ZydisRegister value = scratch_for(site, piece);

    variant_move(site, variant_record(site, 0, 8), emit_register(site->scratch));
    for (unsigned at = 0; at < size; at += piece) {
        variant_move(site, emit_register(site->scratch), variant_record(site, 0, 8));
        emit_binary(site->emitter, piece < 4 ? ZYDIS_MNEMONIC_MOVZX : ZYDIS_MNEMONIC_MOV,
                    emit_register(value), emit_memory(site->scratch, at, piece));
        variant_move(site, variant_record(site, site->stride / 2 + at, 8),
                     emit_register(site->scratch));
    }
}

static void subtract_from_sink(const VariantSite *site)
{
    emit_save(site->emitter, PATCH_SLOT(spill), site->pointer);
    emit_set_register(site->emitter, site->pointer, site->emitter->slots_addr + PATCH_SLOT(sink));
    variant_subtract_from(site, site->pointer, 0);
    emit_restore(site->emitter, site->pointer, PATCH_SLOT(spill));
}

static void add_awaited(const VariantSite *site)
{
    for (unsigned reg = INSN_REG_GPR; reg < INSN_REG_VECTOR; reg++) {
        if (site->awaited & regset_of(reg))
            variant_add(site, site->scratch, ZYDIS_REGISTER_RAX + reg, site->scratch, 1, 0);
    }
}

void hit_record(const VariantSite *site)
{
    const ZydisDecodedOperand *operand = memory_operand(site->insn);

    log_access(site, operand_is_stored(site) ? operand->size / 8 : 0);
    if (operand_is_loaded(site))
        record_loaded_value(site, operand->size / 8);
    variant_add(site, site->scratch, base_of(operand), operand->mem.index, operand->mem.scale, 0);
    add_awaited(site);
    if (operand_is_stored(site))
        subtract_from_sink(site);
    else
        variant_subtract_from(site, site->pointer, site->record_at + site->stride / 2);
    variant_move(site, variant_record(site, 0, 8), emit_register(site->scratch));
    site->keep(site->context);
}

static void emit_with_operand(const VariantSite *site, ZydisEncoderOperand memory)
{
    const BlockInsn *insn = site->insn;
    ZydisEncoderRequest request;

    if (ZYAN_FAILED(ZydisEncoderDecodedInstructionToEncoderRequest(
            &insn->decoded, insn->operands, insn->decoded.operand_count_visible, &request))) {
        site->emitter->failed = true;
        return;
    }
    for (size_t i = 0; i < request.operand_count; i++) {
        if (request.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY) {
            memory.mem.size = request.operands[i].mem.size;
            request.operands[i] = memory;
        }
    }
    emit_request(site->emitter, &request);
}

void hit_vary(const VariantSite *site)
{
    const ZydisDecodedOperand *operand = memory_operand(site->insn);
    ZydisEncoderOperand memory = emit_memory(base_of(operand) ?: site->scratch, 0, 8);

    if (operand_is_loaded(site) && operand_is_stored(site)) {
        variant_move(site, emit_register(site->scratch), variant_record(site, site->stride / 2, 8));
        emit_save(site->emitter, PATCH_SLOT(sink), site->scratch);
        variant_move(site, emit_register(site->scratch), variant_record(site, 0, 8));
    }
    if (operand->mem.index)
        variant_add(site, site->scratch, site->scratch, operand->mem.index, operand->mem.scale, 0);
    add_awaited(site);
    if (base_of(operand)) {
        memory.mem.index = site->scratch;
        memory.mem.scale = 1;
    }
    if (site->insn->kind == BLOCK_JUMP) {
        variant_move(site, emit_register(site->scratch), memory);
        site->jump_to_scratch(site->context);
    } else {
        emit_with_operand(site, memory);
    }
}

unsigned unlock_record_bytes(const VariantSite *site)
{
    bool exchanges = site->insn->decoded.mnemonic == ZYDIS_MNEMONIC_XCHG;

    if (exchanges && site->facts.locked)
        return memory_operand(site->insn) && site->facts.operand_bits >= 32 ? 8 : 0;
    return site->facts.locked || site->facts.op == OP_FENCE ? 8 : 0;
}

// An xchg locks whatever its prefixes, so it becomes a load and a store.
static void exchange_without_lock(const VariantSite *site)
{
    const ZydisDecodedOperand *operand = memory_operand(site->insn);
    const ZydisDecodedOperand *other = &site->insn->operands[operand == site->insn->operands];
    uint16_t size = operand->size / 8;
    ZydisRegister old = scratch_for(site, size);
    ZydisEncoderOperand memory = emit_memory(operand->mem.base, operand->mem.disp.value, size);
    uint64_t fixed_addr;

    memory.mem.index = operand->mem.index;
    memory.mem.scale = operand->mem.scale;
    if (block_insn_fixed_address(site->insn, operand, &fixed_addr))
        memory.mem.displacement = (int64_t)fixed_addr;
    variant_move(site, emit_register(old), memory);
    variant_move(site, memory, emit_register(other->reg.value));
    variant_move(site, emit_register(other->reg.value), emit_register(old));
}

// A null segment prefix takes the lock's place, which keeps the length and any displacement.
void unlock_vary(const VariantSite *site)
{
    const uint8_t null_prefix = 0x3e;
    Emitter *emitter = site->emitter;
    BlockInsn unlocked = *site->insn;
    uint8_t bytes[INSN_MAX_BYTES];

    if (site->facts.op == OP_FENCE)
        return;
    if (unlocked.decoded.mnemonic == ZYDIS_MNEMONIC_XCHG) {
        exchange_without_lock(site);
        return;
    }
    unlocked.bytes = memcpy(bytes, site->insn->bytes, unlocked.decoded.length);
    for (size_t i = 0; i < unlocked.decoded.raw.prefix_count; i++)
        bytes[i] = bytes[i] == PREFIX_LOCK ? null_prefix : bytes[i];
    relocate(&(Relocator){ .spill = PATCH_SLOT(spill) }, emitter, &unlocked);
}

unsigned copy_record_bytes(const VariantSite *site)
{
    bool suits = site->facts.op == OP_STRING && site->insn->decoded.address_width == 64 &&
                 site->insn->decoded.mnemonic == ZYDIS_MNEMONIC_MOVSB;

    return suits ? 8 : 0;
}

// Runs the instruction with the bulk bytes in the place of `reg`, which ends as it would have.
static void copy_with_bulk(const VariantSite *site, ZydisRegister reg)
{
    variant_add(site, site->scratch, reg, ZYDIS_REGISTER_RCX, 1, 0);
    emit_restore(site->emitter, reg, PATCH_SLOT(bulk));
    site->keep(site->context);
    emit_save(site->emitter, PATCH_SLOT(bulk), reg);
    variant_move(site, emit_register(reg), emit_register(site->scratch));
}

// After the copy, it steps back and copies what was written to the bulk bytes.
void copy_record(const VariantSite *site)
{
    emit_save(site->emitter, PATCH_SLOT(target), ZYDIS_REGISTER_RDI);
    variant_move(site, emit_register(site->scratch), emit_register(ZYDIS_REGISTER_RCX));
    site->keep(site->context);
    emit_save(site->emitter, PATCH_SLOT(vector), ZYDIS_REGISTER_RSI);
    variant_move(site, emit_register(ZYDIS_REGISTER_RCX), emit_register(site->scratch));
    emit_restore(site->emitter, ZYDIS_REGISTER_RSI, PATCH_SLOT(target));
    emit_restore(site->emitter, ZYDIS_REGISTER_RDI, PATCH_SLOT(target));
    copy_with_bulk(site, ZYDIS_REGISTER_RDI);
    emit_restore(site->emitter, ZYDIS_REGISTER_RSI, PATCH_SLOT(vector));
}

void copy_vary(const VariantSite *site)
{
    copy_with_bulk(site, ZYDIS_REGISTER_RSI);
}

// The variant may take over at any execution, so the baseline moves through the bulk bytes too.
void copy_burden(const VariantSite *site)
{
    emit_restore(site->emitter, site->scratch, PATCH_SLOT(bulk));
    variant_add(site, site->scratch, site->scratch, ZYDIS_REGISTER_RCX, 1, 0);
    emit_save(site->emitter, PATCH_SLOT(bulk), site->scratch);
    site->keep(site->context);
}
