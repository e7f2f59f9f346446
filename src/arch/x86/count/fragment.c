#include "arch/x86/count/fragment.h"

#include "arch/x86/count/emit.h"
#include "arch/x86/count/steps.h"

enum { PREFIX_ADDRESS_SIZE = 0x67 };

#define SAVED_BOTH (SAVED_R11 | SAVED_RCX)

// An exit that follows the fragment, so that not taking it costs nothing.
typedef struct {
    uint32_t branch_end, exit;
    uint8_t saved;
} SideExit;

typedef struct {
    CountCode *code;
    Emitter *hot;
    const CountSource *source;
    uint32_t step;      // the one being translated
    uint64_t next_addr; // of the step after it; 0 for the last
    CountMark state;    // at the end of the code so far
    bool guided;        // by a path
    size_t side_count;
    SideExit sides[FRAGMENT_MAX_STEPS];
    FragmentSteps steps;
} FragmentBuilder;

static const struct {
    uint8_t bit;
    ZydisRegister reg;
    Slot slot;
} borrowable[] = {
    { SAVED_R11, ZYDIS_REGISTER_R11, offsetof(CountSlots, r11) },
    { SAVED_RCX, ZYDIS_REGISTER_RCX, offsetof(CountSlots, rcx) },
};

static void mark(FragmentBuilder *builder, MarkKind kind, uint32_t index)
{
    builder->state.kind = (uint8_t)kind;
    builder->state.index = index;
    count_code_mark(builder->code, builder->state);
}

// Registers stay borrowed until the program needs them, or the fragment ends. A path may check
// several returns in a row, and each would otherwise wait for the one before to restore them.
static void set_borrowed(FragmentBuilder *builder, unsigned saved)
{
    for (size_t i = 0; i < G_N_ELEMENTS(borrowable); i++) {
        if (saved & ~builder->state.saved & borrowable[i].bit)
            count_emit_save(builder->hot, borrowable[i].slot, borrowable[i].reg);
        else if (~saved & builder->state.saved & borrowable[i].bit)
            count_emit_load(builder->hot, borrowable[i].reg, borrowable[i].slot);
    }
    builder->state.saved = (uint8_t)saved;
    count_code_mark(builder->code, builder->state);
}

// The kernel or a hypervisor may use any register.
static bool calls_out(const BlockInsn *insn)
{
    return insn->kind == BLOCK_SYSCALL || insn->decoded.meta.category == ZYDIS_CATEGORY_VTX ||
           insn->decoded.meta.category == ZYDIS_CATEGORY_IO;
}

static void give_back_for(FragmentBuilder *builder, const BlockInsn *insn)
{
    unsigned saved = calls_out(insn) ? 0 : builder->state.saved;

    for (size_t i = 0; saved && i < G_N_ELEMENTS(borrowable); i++) {
        if (relocate_uses_register(insn, borrowable[i].reg))
            saved &= ~(unsigned)borrowable[i].bit;
    }
    set_borrowed(builder, saved);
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

    mark(builder, MARK_LEFT, index);
    set_borrowed(builder, 0);
    exit->stub_addr =
        count_code_stub(builder->code, (CountMark){ .kind = MARK_LEFT, .index = index });
    exit->link_end = count_emit_link(builder->hot, exit->stub_addr);
}

static void emit_direct_exit(FragmentBuilder *builder, uint32_t exit)
{
    mark(builder, MARK_LEAVING, exit);
    if (count_source_ignores_flags(builder->source, count_code_exit(builder->code, exit)->target)) {
        count_emit_increment(builder->hot, counter_of(exit));
    } else {
        set_borrowed(builder, builder->state.saved | SAVED_R11);
        count_emit_increment_through(builder->hot, counter_of(exit), ZYDIS_REGISTER_R11);
    }
    emit_link(builder, exit);
}

// Each has a jump of its own, so the CPU predicts it as well as it did the original.
static void emit_indirect_exit(FragmentBuilder *builder, uint32_t exit)
{
    mark(builder, MARK_LEAVING, exit);
    count_emit_increment_through(builder->hot, counter_of(exit), ZYDIS_REGISTER_RCX);
    mark(builder, MARK_ARRIVING, 0);
    count_emit_table_entry(builder->hot, builder->code->arena_addr + COUNT_LOOKUP_TABLE,
                           ZYDIS_REGISTER_R11);
    count_emit_jump_to_rcx_plus(builder->hot, builder->code->miss_addr);
}

static void add_side_exit(FragmentBuilder *builder, uint32_t branch_end, uint32_t exit)
{
    builder->sides[builder->side_count++] = (SideExit){ branch_end, exit, builder->state.saved };
}

// The target is in r11. A path goes on if that is the one which it expects.
static void emit_indirect_branch(FragmentBuilder *builder)
{
    uint32_t exit = add_exit(builder, 0, true);

    count_code_exit(builder->code, exit)->indirect = true;
    if (!builder->next_addr) {
        emit_indirect_exit(builder, exit);
        return;
    }
    mark(builder, MARK_LEAVING, exit);
    count_emit_difference(builder->hot, builder->next_addr);
    uint32_t branch_end = count_emit_jrcxz(builder->hot);
    count_emit_jump(builder->hot, 0);
    add_side_exit(builder, (uint32_t)emit_here(builder->hot), exit);
    count_land_short(builder->hot, branch_end);
}

// A table entry is a distance from the miss stub, so that an empty one leads there.
static uint32_t *lookup_entry(const CountCode *code, uint64_t runtime_addr)
{
    return (uint32_t *)(code->arena + COUNT_LOOKUP_TABLE) + (uint16_t)runtime_addr;
}

// Targets that share a table entry form a chain, newest first.
static uint32_t emit_lookup(FragmentBuilder *builder, uint64_t runtime_addr)
{
    builder->state.saved = SAVED_BOTH;
    mark(builder, MARK_ARRIVING, 0);
    count_emit_difference(builder->hot, runtime_addr);
    uint32_t branch_end = count_emit_jrcxz(builder->hot);
    count_emit_jump(builder->hot,
                    builder->code->miss_addr + *lookup_entry(builder->code, runtime_addr));
    count_land_short(builder->hot, branch_end);
    mark(builder, MARK_BEFORE, builder->step);
    set_borrowed(builder, 0);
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
    uint8_t bytes[FRAGMENT_MAX_STEPS * INSN_MAX_BYTES + 2 * sizeof(uint64_t)] = { 0 };
    uint64_t grain = request.rewritten ? 1 : sizeof(uint64_t);
    uint64_t start = request.runtime_addr & -grain;
    const BlockInsn *insns = builder->steps.insns, *last = &insns[builder->steps.count - 1];
    uint64_t end = (block_insn_end(last) + grain - 1) & -grain;
    uint32_t stub_addr = count_code_stub(builder->code, (CountMark){ .kind = MARK_BEFORE,
                                                                     .index = builder->step,
                                                                     .detail = request.number,
                                                                     .saved = SAVED_BOTH,
                                                                     .reason = CALL_STALE });

    builder->source->read(builder->source->context, start, bytes, end - start, &(bool){ false });
    for (const BlockInsn *insn = insns; insn <= last; insn++)
        memcpy(bytes + (insn->runtime_addr - start), insn->bytes, insn->decoded.length);
    set_borrowed(builder, SAVED_BOTH);
    for (uint64_t at = start, size; at < end; at += size) {
        for (size = sizeof(uint64_t); at % size || at + size > end;)
            size /= 2;
        emit_piece_comparison(builder->hot, at, bytes + (at - start), (uint16_t)size, stub_addr);
    }
}

static void emit_far_operand(FragmentBuilder *builder, const BlockInsn *insn, uint64_t operand_addr)
{
    ZydisRegister scratch = relocate_scratch(insn);
    CountMark borrowed = { .kind = MARK_BEFORE,
                           .index = builder->step,
                           .saved = builder->state.saved | SAVED_SCRATCH,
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

// For loop and jrcxz. Returns the end of a jump for "not taken".
static uint32_t emit_counting_branch(FragmentBuilder *builder,
                                     const ZydisDecodedInstruction *decoded)
{
    if (decoded->address_width == 32)
        emit_bytes(builder->hot, &(uint8_t){ PREFIX_ADDRESS_SIZE }, 1);
    emit_bytes(builder->hot, (uint8_t[]){ decoded->opcode, 0 }, 2);
    uint32_t branch_end = (uint32_t)emit_here(builder->hot);
    mark(builder, MARK_AFTER, builder->step);
    uint32_t skip_end = count_emit_short_jump(builder->hot);
    count_land_short(builder->hot, branch_end);
    return skip_end;
}

static bool is_passed_by_branching(const FragmentBuilder *builder, const BlockInsn *insn)
{
    if (insn->kind == BLOCK_PLAIN || insn->kind == BLOCK_CONDITIONAL)
        return builder->next_addr && builder->next_addr != block_insn_end(insn);
    return builder->next_addr;
}

// Without a path to go by, a backward branch is taken to close a loop, and so to be the usual way.
static void emit_conditional(FragmentBuilder *builder, const BlockInsn *insn)
{
    bool reversed = is_passed_by_branching(builder, insn);
    uint32_t exit =
        add_exit(builder, reversed ? block_insn_end(insn) : block_insn_target(insn), !reversed);
    unsigned condition = (insn->decoded.opcode & 0xfu) ^ reversed;
    bool is_jcc = fragment_is_jcc(insn);
    bool is_seldom =
        builder->guided ? builder->next_addr : block_insn_target(insn) > insn->runtime_addr;

    if (is_jcc && is_seldom) {
        add_side_exit(builder, count_emit_near_branch(builder->hot, condition), exit);
        return;
    }
    uint32_t skip_end = is_jcc ? count_emit_short_branch(builder->hot, condition ^ 1)
                               : emit_counting_branch(builder, &insn->decoded);
    uint8_t saved = builder->state.saved;

    emit_direct_exit(builder, exit);
    count_land_short(builder->hot, skip_end);
    builder->state.saved = saved;
}

static void emit_jump_or_call(FragmentBuilder *builder, const BlockInsn *insn)
{
    const ZydisDecodedOperand *target = &insn->operands[0];

    if (fragment_is_indirect(insn))
        set_borrowed(builder, SAVED_BOTH);
    if (target->type == ZYDIS_OPERAND_TYPE_MEMORY)
        relocate_load_target(builder->hot, insn, ZYDIS_REGISTER_R11);
    else if (target->type == ZYDIS_OPERAND_TYPE_REGISTER && target->reg.value != ZYDIS_REGISTER_R11)
        emit_binary(builder->hot, ZYDIS_MNEMONIC_MOV, emit_register(ZYDIS_REGISTER_R11),
                    emit_register(target->reg.value));
    if (insn->kind == BLOCK_CALL)
        count_emit_push(builder->hot, &builder->code->literals, block_insn_end(insn));
    if (fragment_is_indirect(insn))
        emit_indirect_branch(builder);
    else if (!builder->next_addr)
        emit_direct_exit(builder, add_exit(builder, block_insn_target(insn), true));
}

static void emit_return(FragmentBuilder *builder, const BlockInsn *insn)
{
    ZydisEncoderOperand r11 = emit_register(ZYDIS_REGISTER_R11);

    set_borrowed(builder, SAVED_BOTH);
    if (insn->decoded.operand_count_visible) {
        emit_binary(builder->hot, ZYDIS_MNEMONIC_MOV, r11, emit_memory(ZYDIS_REGISTER_RSP, 0, 8));
        emit_binary(builder->hot, ZYDIS_MNEMONIC_LEA, emit_register(ZYDIS_REGISTER_RSP),
                    emit_memory(ZYDIS_REGISTER_RSP, 8 + insn->operands[0].imm.value.s, 8));
    } else {
        emit_unary(builder->hot, ZYDIS_MNEMONIC_POP, r11);
    }
    emit_indirect_branch(builder);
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
    mark(builder, MARK_AT_SYSCALL, exit);
    emit_bytes(builder->hot, insn->bytes, insn->decoded.length);
    mark(builder, MARK_RETURNED, exit);
    count_emit_set_register(builder->hot, ZYDIS_REGISTER_RCX, block_insn_end(insn));
    emit_link(builder, exit);
}

static void emit_insn(FragmentBuilder *builder, const BlockInsn *insn)
{
    give_back_for(builder, insn);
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

static void emit_side_exit(FragmentBuilder *builder, SideExit side)
{
    count_land_near(builder->hot, side.branch_end);
    builder->state.saved = side.saved;
    if (count_code_exit(builder->code, side.exit)->indirect)
        emit_indirect_exit(builder, side.exit);
    else
        emit_direct_exit(builder, side.exit);
}

// A thread may take a lock in a path, and then call code that another has replaced under that lock.
static void emit_gate(FragmentBuilder *builder)
{
    count_code_step(builder->code, builder->step)->gate_end =
        count_emit_gate(builder->hot, count_code_stub(builder->code, builder->state));
}

static void emit_body(FragmentBuilder *builder)
{
    const BlockInsn *insns = builder->steps.insns, *last = &insns[builder->steps.count - 1];

    for (const BlockInsn *insn = insns; insn <= last; insn++) {
        CountStep step = { insn->runtime_addr, .position = (uint8_t)(insn - insns),
                           .length = insn->decoded.length };

        builder->next_addr = insn < last ? insn[1].runtime_addr : 0;
        step.branches = is_passed_by_branching(builder, insn);
        memcpy(step.bytes, insn->bytes, step.length);
        builder->step = g_array_append_val(builder->code->steps, step)->len - 1;
        mark(builder, MARK_BEFORE, builder->step);
        if (insn > insns && count_code_step(builder->code, builder->step - 1)->branches)
            emit_gate(builder);
        emit_insn(builder, insn);
    }
    if (last->kind == BLOCK_PLAIN || last->kind == BLOCK_CONDITIONAL)
        emit_direct_exit(builder, add_exit(builder, block_insn_end(last), false));
    for (size_t i = 0; i < builder->side_count; i++)
        emit_side_exit(builder, builder->sides[i]);
}

static CountFragment emit_fragment(FragmentBuilder *builder, FragmentRequest request)
{
    const BlockInsn *last = &builder->steps.insns[builder->steps.count - 1];
    CountFragment fragment = { .runtime_addr = request.runtime_addr,
                               .return_addr = last->kind == BLOCK_CALL ? block_insn_end(last) : 0,
                               .first_exit = builder->code->exits->len,
                               .changeable = builder->steps.changeable };

    if (request.findable)
        fragment.lookup_end = emit_lookup(builder, request.runtime_addr);
    fragment.code_addr = (uint32_t)emit_here(builder->hot);
    mark(builder, MARK_BEFORE, builder->step);
    if (fragment.changeable)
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
    builder->guided = request.path_length;
    builder->state = (CountMark){ 0 };
    builder->side_count = 0;
    FragmentResult result = fragment_steps_decode(&builder->steps, source, request);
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

StepSpan count_fragment_steps(const CountCode *code, const CountFragment *fragment)
{
    uint32_t last =
        count_code_exit(code, fragment->first_exit + fragment->exit_count - 1)->last_step;

    return (StepSpan){ last - count_code_step(code, last)->position, last };
}

void count_fragment_close_gates(CountCode *code, const CountFragment *fragment)
{
    StepSpan steps = count_fragment_steps(code, fragment);

    for (uint32_t step = steps.first; step <= steps.last; step++) {
        if (count_code_step(code, step)->gate_end)
            count_close_gate(&code->hot, count_code_step(code, step)->gate_end);
    }
}

void count_exit_link(CountCode *code, uint32_t exit, uint32_t code_addr)
{
    count_retarget(&code->hot, count_code_exit(code, exit)->link_end, code_addr);
}
