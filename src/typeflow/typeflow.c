#include "typeflow/typeflow.h"

#include "typeflow/step.h"

enum {
    MOST_ROUNDS = 64, // real functions settle in under 20
    // Far from any offset that DWARF gives, for code whose frame was set up elsewhere.
    UNKNOWN_STACK_OFFSET = -(1 << 30),
};

typedef struct {
    FlowState *state; // at its start; NULL until a path reaches it
    bool pending;     // the state has changed since the block was last followed
    bool settled;     // it takes no more paths
} FlowBlock;

// The latest result of an allocator in a block, until its type is known.
typedef struct {
    uint64_t call_addr;
    RegSet holders;
} NewBlock;

typedef struct {
    const FunctionCode *code;
    FlowBlock *blocks;  // by instruction
    FlowBlock dispatch; // at the indirect jumps, whose targets are taken to be the orphans
    GArray *operands;   // NULL until the states have settled
} TypeFlow;

static void arrive(FlowBlock *block, const FlowState *state)
{
    if (block->settled)
        return;
    if (block->state) {
        block->pending |= flow_state_join(block->state, state);
        return;
    }
    block->state = g_memdup2(state, flow_state_size(state));
    block->pending = true;
}

static void note_operand(TypeFlow *flow, const CodeInsn *at, const FlowState *state)
{
    OperandTarget target;

    if (at->insn.meaning != MEANS_ADDRESS &&
        step_find_target(flow->code, at, state, false, &target))
        g_array_append_vals(flow->operands,
                            &(TypedOperand){ at->elf_addr, target.address.type, target.probe.offset,
                                             target.probe.stride, target.address.variable,
                                             target.address.via, false },
                            1);
}

// `state` is the one after the instruction.
static void note_allocation(TypeFlow *flow, const CodeInsn *at, const FlowState *state,
                            NewBlock *block)
{
    bool copies =
        at->insn.meaning == MEANS_COPY && block->holders & regset_of(at->formula.terms[0].source);

    block->holders &= at->insn.flow == FLOW_CALL ? INSN_CALLEE_SAVED_REGS : ~at->insn.writes;
    if (at->allocates)
        *block = (NewBlock){ at->elf_addr, regset_of(FORMULA_RESULT_REG) };
    else if (copies)
        block->holders |= regset_of(at->formula.target);
    for (unsigned reg = 0; reg < FORMULA_REG_COUNT && block->holders; reg++) {
        Contents held = state->regs[reg];

        if (block->holders & regset_of(reg) && held.kind == CONTENTS_POINTER && !held.offset &&
            type_has_fields(types_get(flow->code->table, held.type))) {
            g_array_append_vals(
                flow->operands,
                &(TypedOperand){ block->call_addr, held.type, .is_allocation = true }, 1);
            block->holders = 0;
        }
    }
}

// An indirect jump that follows the function's epilogue is a tail call.
static bool is_dispatch(const FunctionCode *code, uint32_t index)
{
    const Insn *insn = &function_code_insn(code, index)->insn;
    const Insn *before = &function_code_insn(code, index - (index > 0))->insn;

    return insn->flow == FLOW_JUMP && insn->indirect && before->stack_change <= 0 &&
           !(before->writes & regset_of(INSN_REG_STACK));
}

static void follow_block(TypeFlow *flow, uint32_t index)
{
    const FunctionCode *code = flow->code;
    FlowState state;
    NewBlock new_block = { 0 };

    memcpy(&state, flow->blocks[index].state, flow_state_size(flow->blocks[index].state));
    flow->blocks[index].pending = false;
    for (size_t reg = 0; reg < FORMULA_REG_COUNT; reg++)
        state.regs[reg].unknown_id = 0;
    for (bool goes_on = true; goes_on;) {
        const CodeInsn *at = function_code_insn(code, index);

        step_refine(code, at, &state);
        if (flow->operands)
            note_operand(flow, at, &state);
        step_execute(code, at, &state);
        if (flow->operands)
            note_allocation(flow, at, &state, &new_block);
        if (at->target != NO_INSN)
            arrive(&flow->blocks[at->target], &state);
        if (is_dispatch(code, index))
            arrive(&flow->dispatch, &state);
        if (!insn_falls_through(&at->insn) || ++index == code->insns->len)
            return;
        goes_on = !function_code_insn(code, index)->starts_block;
    }
    arrive(&flow->blocks[index], &state);
}

static void enter_orphans(TypeFlow *flow, const FlowState *state)
{
    for (guint i = 0; i < flow->code->insns->len; i++)
        if (function_code_insn(flow->code, i)->is_orphan)
            arrive(&flow->blocks[i], state);
}

static bool follow_pending(TypeFlow *flow)
{
    bool any = false;

    for (guint i = 0; i < flow->code->insns->len; i++) {
        any |= flow->blocks[i].pending;
        if (flow->blocks[i].pending)
            follow_block(flow, i);
    }
    if (flow->dispatch.pending)
        enter_orphans(flow, flow->dispatch.state);
    flow->dispatch.pending = false;
    return any;
}

static bool settle(TypeFlow *flow)
{
    for (unsigned round = 0; follow_pending(flow); round++)
        if (round == MOST_ROUNDS)
            return false;
    for (guint i = 0; i < flow->code->insns->len; i++)
        flow->blocks[i].settled = flow->blocks[i].state;
    return true;
}

// What is still unreached is entered from a cold part or by an exception. Nothing is known there,
// and that must not spoil the code that it rejoins.
static bool follow_all_paths(TypeFlow *flow)
{
    FlowState state;

    flow_state_init(&state, flow->code->starts_at_entry ? FORMULA_ENTRY_STACK_OFFSET
                                                        : UNKNOWN_STACK_OFFSET);
    arrive(&flow->blocks[0], &state);
    if (!settle(flow))
        return false;
    flow_state_init(&state, UNKNOWN_STACK_OFFSET);
    enter_orphans(flow, &state);
    return settle(flow);
}

GArray *typeflow_function(DebugTypes *debug, Binary *binary, uint64_t elf_addr, uint64_t size)
{
    g_autoptr(FunctionCode) code = function_code_new(debug, binary, elf_addr, size);
    GArray *operands = g_array_new(false, false, sizeof(TypedOperand));

    if (!code || !code->insns->len)
        return operands;

    g_autofree FlowBlock *blocks = g_new0(FlowBlock, code->insns->len);
    TypeFlow flow = { code, .blocks = blocks };
    if (follow_all_paths(&flow))
        flow.operands = operands;
    for (guint i = 0; i < code->insns->len; i++)
        if (flow.operands && blocks[i].state)
            follow_block(&flow, i);
    for (guint i = 0; i < code->insns->len; i++)
        g_free(blocks[i].state);
    g_free(flow.dispatch.state);
    return operands;
}
