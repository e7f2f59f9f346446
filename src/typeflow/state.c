#include "typeflow/state.h"

void flow_state_init(FlowState *state, int64_t stack_offset)
{
    for (size_t reg = 0; reg < FORMULA_REG_COUNT; reg++)
        state->regs[reg] = CONTENTS_UNKNOWN;
    state->regs[INSN_REG_STACK] = (Contents){ CONTENTS_FRAME, NO_TYPE, .offset = stack_offset };
    state->slot_count = 0;
}

static void remove_slot(FlowState *state, uint32_t index)
{
    state->slots[index] = state->slots[--state->slot_count];
}

static bool join_value(Contents *value, Contents other)
{
    Contents before = *value;

    if (contents_is_unknown(before) || contents_equal(before, other))
        return false;
    *value = contents_join(before, other);
    return !contents_equal(before, *value);
}

// The stack pointer is the same on all real paths. It differs only on a false one, such as the
// fall-through from a call that never returns.
bool flow_state_join(FlowState *state, const FlowState *other)
{
    bool changed = false;

    for (size_t reg = 0; reg < FORMULA_REG_COUNT; reg++)
        if (reg != INSN_REG_STACK)
            changed |= join_value(&state->regs[reg], other->regs[reg]);
    for (uint32_t i = state->slot_count; i--;) {
        FrameSlot *slot = &state->slots[i];

        changed |= join_value(&slot->value, flow_state_load(other, slot->offset, slot->size));
        if (contents_is_unknown(slot->value))
            remove_slot(state, i);
    }
    return changed;
}

Contents flow_state_load(const FlowState *state, int64_t offset, uint32_t size)
{
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].offset == offset && state->slots[i].size == size)
            return state->slots[i].value;
    return CONTENTS_UNKNOWN;
}

static bool starts_in(FrameSlot one, FrameSlot other)
{
    return (uint64_t)one.offset - (uint64_t)other.offset < other.size;
}

void flow_state_store(FlowState *state, FrameSlot slot)
{
    for (uint32_t i = state->slot_count; i--;)
        if (starts_in(slot, state->slots[i]) || starts_in(state->slots[i], slot))
            remove_slot(state, i);
    slot.value.unknown_id = 0;
    if (!contents_is_unknown(slot.value) && state->slot_count < STATE_MAX_SLOTS)
        state->slots[state->slot_count++] = slot;
}

// Code reads a register after a call only if the callee returns or preserves it, and a compiler
// that sees the callee keeps values in any register that it spares. So only the results change.
// A constant in the frame may be the first value of a variable that the callee fills in.
void flow_state_call(FlowState *state)
{
    for (unsigned reg = 0; reg < FORMULA_REG_COUNT; reg++)
        if (FORMULA_RESULT_REGS & regset_of(reg))
            state->regs[reg] = CONTENTS_UNKNOWN;
    for (uint32_t i = state->slot_count; i--;)
        if (state->slots[i].value.kind == CONTENTS_NUMBER && !state->slots[i].value.stride)
            remove_slot(state, i);
}
