#include "arch/x86/count/fragment.h"

#include "arch/x86/count/emit.h"
#include "arch/x86/decode/touch.h"
#include "arch/x86/translate/relocate.h"

enum { MAX_STEPS = 64, PREFIX_ADDRESS_SIZE = 0x67 };

#define SAVED_BOTH (SAVED_R11 | SAVED_RCX)
#define R11_SLOT offsetof(CountSlots, r11)
#define RCX_SLOT offsetof(CountSlots, rcx)

// A forward branch, whose exit follows the fragment so that not taking it costs nothing.
typedef struct {
    uint32_t branch_end, exit;
} SideExit;

typedef struct {
    CountCode *code;
    Emitter *hot;
    const CountSource *source;
    uint32_t step; // the one being translated
    bool changeable;
    size_t count, side_count;
    SideExit sides[MAX_STEPS];
    uint8_t bytes[MAX_STEPS][INSN_MAX_BYTES];
    BlockInsn insns[MAX_STEPS];
} FragmentBuilder;

static bool uses_gs(const BlockInsn *insn)
{
    return insn->decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS ||
           insn->decoded.mnemonic == ZYDIS_MNEMONIC_RDGSBASE;
}

static bool stores(const BlockInsn *insn)
{
    TouchRule rules[TOUCH_MAX_RULES];
    size_t count = touch_rules(insn, rules);

    return count && rules[count - 1].stores;
}

static bool ends_fragment(const FragmentBuilder *builder, const BlockInsn *insn)
{
    if (builder->changeable)
        return insn->kind != BLOCK_PLAIN || stores(insn);
    return insn->kind != BLOCK_PLAIN && insn->kind != BLOCK_CONDITIONAL;
}

static FragmentResult decode(FragmentBuilder *builder, uint64_t runtime_addr)
{
    while (builder->count < MAX_STEPS) {
        BlockInsn *insn = &builder->insns[builder->count];
        uint8_t *bytes = builder->bytes[builder->count];
        bool changeable;
        size_t size = builder->source->read(builder->source->context, runtime_addr, bytes,
                                            INSN_MAX_BYTES, &changeable);

        if (!block_decode_insn(bytes, size, runtime_addr, insn))
            break;
        if (uses_gs(insn))
            return builder->count ? FRAGMENT_DONE : FRAGMENT_USES_GS;
        if (builder->count && changeable != builder->changeable)
            break;
        builder->changeable = changeable;
        builder->count++;
        runtime_addr = block_insn_end(insn);
        if (ends_fragment(builder, insn))
            break;
    }
    return builder->count ? FRAGMENT_DONE : FRAGMENT_NATIVE;
}

static void mark(FragmentBuilder *builder, MarkKind kind, uint32_t index, uint8_t saved)
{
    count_code_mark(builder->code,
                    (CountMark){ .kind = (uint8_t)kind, .index = index, .saved = saved });
}

static Slot counter_of(uint32_t exit)
{
    return offsetof(CountSlots, counters) + exit * sizeof(uint64_t);
}

static uint32_t add_exit(FragmentBuilder *builder, uint64_t target, bool taken)
{
    CountExit exit = { .target = target, .last_step = builder->step, .taken = taken };

    return g_array_append_val(builder->code->exits, exit)->len - 1;
}

static void emit_link(FragmentBuilder *builder, uint32_t index)
{
    CountExit *exit = count_code_exit(builder->code, index);

    mark(builder, MARK_LEFT, index, 0);
    exit->stub_addr =
        count_code_stub(builder->code, (CountMark){ .kind = MARK_LEFT, .index = index });
    exit->link_end = count_emit_link(builder->hot, exit->stub_addr);
}

static void emit_direct_exit(FragmentBuilder *builder, uint32_t exit)
{
    mark(builder, MARK_LEAVING, exit, 0);
    if (count_source_ignores_flags(builder->source, count_code_exit(builder->code, exit)->target)) {
        count_emit_increment(builder->hot, counter_of(exit));
    } else {
        count_emit_save(builder->hot, R11_SLOT, ZYDIS_REGISTER_R11);
        mark(builder, MARK_LEAVING, exit, SAVED_R11);
        count_emit_increment_through(builder->hot, counter_of(exit), ZYDIS_REGISTER_R11);
        mark(builder, MARK_LEFT, exit, SAVED_R11);
        count_emit_load(builder->hot, ZYDIS_REGISTER_R11, R11_SLOT);
    }
    emit_link(builder, exit);
}

// Each has a jump of its own, so the CPU predicts it as well as it did the original.
static void emit_indirect_exit(FragmentBuilder *builder)
{
    uint32_t exit = add_exit(builder, 0, true);

    mark(builder, MARK_LEAVING, exit, SAVED_BOTH);
    count_emit_increment_through(builder->hot, counter_of(exit), ZYDIS_REGISTER_RCX);
    mark(builder, MARK_ARRIVING, 0, SAVED_BOTH);
    count_emit_table_entry(builder->hot, builder->code->arena_addr + COUNT_LOOKUP_TABLE,
                           ZYDIS_REGISTER_R11);
    count_emit_jump_to_rcx_plus(builder->hot, builder->code->miss_addr);
}

static void save_both(FragmentBuilder *builder)
{
    count_emit_save(builder->hot, R11_SLOT, ZYDIS_REGISTER_R11);
    count_emit_save(builder->hot, RCX_SLOT, ZYDIS_REGISTER_RCX);
    mark(builder, MARK_BEFORE, builder->step, SAVED_BOTH);
}

static void restore_both(FragmentBuilder *builder)
{
    count_emit_load(builder->hot, ZYDIS_REGISTER_RCX, RCX_SLOT);
    count_emit_load(builder->hot, ZYDIS_REGISTER_R11, R11_SLOT);
}

// A table entry is a distance from the miss stub, so that an empty one leads there.
static uint32_t *lookup_entry(const CountCode *code, uint64_t runtime_addr)
{
    return (uint32_t *)(code->arena + COUNT_LOOKUP_TABLE) + (uint16_t)runtime_addr;
}

// Targets that share a table entry form a chain, newest first.
static uint32_t emit_lookup(FragmentBuilder *builder, uint64_t runtime_addr)
{
    mark(builder, MARK_ARRIVING, 0, SAVED_BOTH);
    count_emit_difference(builder->hot, runtime_addr);
    uint32_t branch_end = count_emit_jrcxz(builder->hot);
    count_emit_jump(builder->hot,
                    builder->code->miss_addr + *lookup_entry(builder->code, runtime_addr));
    count_land_short(builder->hot, branch_end);
    restore_both(builder);
    return branch_end;
}

static void emit_piece_comparison(Emitter *hot, uint64_t runtime_addr, const uint8_t *bytes,
                                  uint16_t size, uint32_t stub_addr)
{
    uint64_t expected = 0;

    memcpy(&expected, bytes, size);
    count_emit_set_register(hot, ZYDIS_REGISTER_R11, runtime_addr);
    emit_binary(hot, size < sizeof(uint32_t) ? ZYDIS_MNEMONIC_MOVZX : ZYDIS_MNEMONIC_MOV,
                emit_register(size < sizeof(uint64_t) ? ZYDIS_REGISTER_R11D : ZYDIS_REGISTER_R11),
                emit_memory(ZYDIS_REGISTER_R11, 0, size));
    count_emit_difference(hot, expected);
    uint32_t branch_end = count_emit_jrcxz(hot);
    count_emit_jump(hot, stub_addr);
    count_land_short(hot, branch_end);
}

// Every load is aligned, because the program may have turned alignment checks on, as a JVM does to
// probe the CPU. Whole words need the fewest loads, but take in a few neighbouring bytes. Those may
// be data, so code that has gone stale once is compared exactly.
static void emit_comparison(FragmentBuilder *builder, FragmentRequest request)
{
    uint8_t bytes[MAX_STEPS * INSN_MAX_BYTES + 2 * sizeof(uint64_t)] = { 0 };
    uint64_t grain = request.rewritten ? 1 : sizeof(uint64_t);
    uint64_t start = request.runtime_addr & -grain;
    uint64_t end = (block_insn_end(&builder->insns[builder->count - 1]) + grain - 1) & -grain;
    uint32_t stub_addr = count_code_stub(builder->code, (CountMark){ .kind = MARK_BEFORE,
                                                                     .index = builder->step,
                                                                     .detail = request.number,
                                                                     .saved = SAVED_BOTH,
                                                                     .reason = CALL_STALE });

    builder->source->read(builder->source->context, start, bytes, end - start, &(bool){ false });
    for (const BlockInsn *insn = builder->insns; insn < builder->insns + builder->count; insn++)
        memcpy(bytes + (insn->runtime_addr - start), insn->bytes, insn->decoded.length);
    save_both(builder);
    for (uint64_t at = start, size; at < end; at += size) {
        for (size = sizeof(uint64_t); at % size || at + size > end;)
            size /= 2;
        emit_piece_comparison(builder->hot, at, bytes + (at - start), (uint16_t)size, stub_addr);
    }
    restore_both(builder);
}

static void emit_far_operand(FragmentBuilder *builder, const BlockInsn *insn, uint64_t operand_addr)
{
    ZydisRegister scratch = relocate_scratch(insn);
    CountMark borrowed = { .kind = MARK_BEFORE,
                           .index = builder->step,
                           .saved = SAVED_SCRATCH,
                           .detail = scratch - ZYDIS_REGISTER_RAX };

    count_emit_save(builder->hot, offsetof(CountSlots, scratch), scratch);
    count_code_mark(builder->code, borrowed);
    count_emit_set_register(builder->hot, scratch, operand_addr);
    relocate_through(builder->hot, insn, scratch);
    borrowed.kind = MARK_AFTER;
    count_code_mark(builder->code, borrowed);
    count_emit_load(builder->hot, scratch, offsetof(CountSlots, scratch));
}

static void emit_plain(FragmentBuilder *builder, const BlockInsn *insn)
{
    uint64_t operand_addr;

    if (relocate_nearby(builder->hot, insn, &operand_addr))
        return;
    if (insn->decoded.mnemonic == ZYDIS_MNEMONIC_LEA && insn->decoded.operand_width == 64)
        count_emit_set_register(builder->hot, insn->operands[0].reg.value, operand_addr);
    else
        emit_far_operand(builder, insn, operand_addr);
}

// loop and jrcxz have no opposite and no long form. Returns the end of a jump for "not taken".
static uint32_t emit_counting_branch(FragmentBuilder *builder,
                                     const ZydisDecodedInstruction *decoded)
{
    if (decoded->address_width == 32)
        emit_bytes(builder->hot, &(uint8_t){ PREFIX_ADDRESS_SIZE }, 1);
    emit_bytes(builder->hot, (uint8_t[]){ decoded->opcode, 0 }, 2);
    uint32_t branch_end = (uint32_t)emit_here(builder->hot);
    mark(builder, MARK_AFTER, builder->step, 0);
    uint32_t skip_end = count_emit_short_jump(builder->hot);
    count_land_short(builder->hot, branch_end);
    return skip_end;
}

static void emit_conditional(FragmentBuilder *builder, const BlockInsn *insn)
{
    uint32_t exit = add_exit(builder, block_insn_target(insn), true);
    unsigned condition = insn->decoded.opcode & 0xf;
    bool is_jcc = insn->decoded.opcode >> 4 != 0xe;

    if (is_jcc && block_insn_target(insn) > insn->runtime_addr) {
        builder->sides[builder->side_count++] =
            (SideExit){ count_emit_near_branch(builder->hot, condition), exit };
        return;
    }
    uint32_t skip_end = is_jcc ? count_emit_short_branch(builder->hot, condition ^ 1)
                               : emit_counting_branch(builder, &insn->decoded);
    emit_direct_exit(builder, exit);
    count_land_short(builder->hot, skip_end);
}

static void emit_jump_or_call(FragmentBuilder *builder, const BlockInsn *insn)
{
    const ZydisDecodedOperand *target = &insn->operands[0];

    if (target->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        save_both(builder);
    if (target->type == ZYDIS_OPERAND_TYPE_MEMORY)
        relocate_load_target(builder->hot, insn, ZYDIS_REGISTER_R11);
    else if (target->type == ZYDIS_OPERAND_TYPE_REGISTER && target->reg.value != ZYDIS_REGISTER_R11)
        emit_binary(builder->hot, ZYDIS_MNEMONIC_MOV, emit_register(ZYDIS_REGISTER_R11),
                    emit_register(target->reg.value));
    if (insn->kind == BLOCK_CALL)
        count_emit_push(builder->hot, &builder->code->literals, block_insn_end(insn));
    if (target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        emit_direct_exit(builder, add_exit(builder, block_insn_target(insn), true));
    else
        emit_indirect_exit(builder);
}

static void emit_return(FragmentBuilder *builder, const BlockInsn *insn)
{
    ZydisEncoderOperand r11 = emit_register(ZYDIS_REGISTER_R11);

    save_both(builder);
    if (insn->decoded.operand_count_visible) {
        emit_binary(builder->hot, ZYDIS_MNEMONIC_MOV, r11, emit_memory(ZYDIS_REGISTER_RSP, 0, 8));
        emit_binary(builder->hot, ZYDIS_MNEMONIC_LEA, emit_register(ZYDIS_REGISTER_RSP),
                    emit_memory(ZYDIS_REGISTER_RSP, 8 + insn->operands[0].imm.value.s, 8));
    } else {
        emit_unary(builder->hot, ZYDIS_MNEMONIC_POP, r11);
    }
    emit_indirect_exit(builder);
}

// It is counted first, because it may never return, or return twice. It overwrites rcx anyway.
static void emit_syscall(FragmentBuilder *builder, const BlockInsn *insn)
{
    uint32_t exit = add_exit(builder, block_insn_end(insn), false);
    CountMark watched = {
        .kind = MARK_BEFORE, .index = builder->step, .reason = CALL_SYSCALL, .detail = exit
    };

    count_emit_table_entry(builder->hot, builder->code->arena_addr + COUNT_SYSCALL_TABLE,
                           ZYDIS_REGISTER_RAX);
    uint32_t branch_end = count_emit_jrcxz(builder->hot);
    count_emit_jump(builder->hot, count_code_stub(builder->code, watched));
    count_land_short(builder->hot, branch_end);
    count_code_exit(builder->code, exit)->syscall_addr = (uint32_t)emit_here(builder->hot);
    count_emit_increment_through(builder->hot, counter_of(exit), ZYDIS_REGISTER_RCX);
    mark(builder, MARK_AT_SYSCALL, exit, 0);
    emit_bytes(builder->hot, insn->bytes, insn->decoded.length);
    mark(builder, MARK_RETURNED, exit, 0);
    count_emit_set_register(builder->hot, ZYDIS_REGISTER_RCX, block_insn_end(insn));
    emit_link(builder, exit);
}

static void emit_insn(FragmentBuilder *builder, const BlockInsn *insn)
{
    mark(builder, MARK_BEFORE, builder->step, 0);
    switch (insn->kind) {
    case BLOCK_PLAIN:
        emit_plain(builder, insn);
        break;
    case BLOCK_CONDITIONAL:
        emit_conditional(builder, insn);
        break;
    case BLOCK_JUMP:
    case BLOCK_CALL:
        emit_jump_or_call(builder, insn);
        break;
    case BLOCK_RETURN:
        emit_return(builder, insn);
        break;
    case BLOCK_XBEGIN: // it aborts, with the status that advises no retry
        count_emit_set_register(builder->hot, ZYDIS_REGISTER_RAX, 0);
        emit_direct_exit(builder, add_exit(builder, block_insn_target(insn), true));
        break;
    case BLOCK_SYSCALL:
        emit_syscall(builder, insn);
        break;
    }
}

static void emit_body(FragmentBuilder *builder)
{
    const BlockInsn *last = &builder->insns[builder->count - 1];

    for (size_t i = 0; i < builder->count; i++) {
        const BlockInsn *insn = &builder->insns[i];
        CountStep step = { insn->runtime_addr, (uint8_t)i, insn->decoded.length, { 0 } };

        memcpy(step.bytes, insn->bytes, step.length);
        builder->step = g_array_append_val(builder->code->steps, step)->len - 1;
        emit_insn(builder, insn);
    }
    if (last->kind == BLOCK_PLAIN || last->kind == BLOCK_CONDITIONAL)
        emit_direct_exit(builder, add_exit(builder, block_insn_end(last), false));
    for (size_t i = 0; i < builder->side_count; i++) {
        count_land_near(builder->hot, builder->sides[i].branch_end);
        emit_direct_exit(builder, builder->sides[i].exit);
    }
}

static CountFragment emit_fragment(FragmentBuilder *builder, FragmentRequest request)
{
    const BlockInsn *last = &builder->insns[builder->count - 1];
    CountFragment fragment = { .runtime_addr = request.runtime_addr,
                               .return_addr = last->kind == BLOCK_CALL ? block_insn_end(last) : 0,
                               .first_exit = builder->code->exits->len };

    if (request.findable)
        fragment.lookup_end = emit_lookup(builder, request.runtime_addr);
    fragment.code_addr = (uint32_t)emit_here(builder->hot);
    mark(builder, MARK_BEFORE, builder->step, 0);
    if (builder->changeable)
        emit_comparison(builder, request);
    emit_body(builder);
    fragment.exit_count = builder->code->exits->len - fragment.first_exit;
    return fragment;
}

FragmentResult count_fragment_translate(CountCode *code, const CountSource *source,
                                        FragmentRequest request, CountFragment *fragment)
{
    g_autofree FragmentBuilder *builder = g_new(FragmentBuilder, 1); // too large to clear each time
    uint32_t start_addr = (uint32_t)emit_here(&code->hot);

    builder->code = code;
    builder->hot = &code->hot;
    builder->source = source;
    builder->step = code->steps->len;
    builder->count = builder->side_count = 0;
    FragmentResult result = decode(builder, request.runtime_addr);
    if (result != FRAGMENT_DONE)
        return result;
    *fragment = emit_fragment(builder, request);
    if (count_code_is_full(code))
        return FRAGMENT_NO_ROOM;
    if (request.findable)
        __atomic_store_n(lookup_entry(code, request.runtime_addr), start_addr - code->miss_addr,
                         __ATOMIC_RELEASE);
    return FRAGMENT_DONE;
}

void count_fragment_hide(CountCode *code, const CountFragment *fragment)
{
    if (fragment->lookup_end)
        count_cancel_short(&code->hot, fragment->lookup_end);
}

void count_exit_link(CountCode *code, uint32_t exit, uint32_t code_addr)
{
    count_retarget(&code->hot, count_code_exit(code, exit)->link_end, code_addr);
}
