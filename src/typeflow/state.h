// What the registers and the stack frame hold at one place in a function.
#pragma once

#include "arch/formula.h"
#include "typeflow/contents.h"

#define STATE_MAX_SLOTS 40 // later spills are not followed

// Bytes of the stack frame whose contents are known.
typedef struct {
    int64_t offset;
    uint32_t size;
    Contents value;
} FrameSlot;

typedef struct {
    Contents regs[FORMULA_REG_COUNT];
    uint32_t slot_count;
    FrameSlot slots[STATE_MAX_SLOTS];
} FlowState;

// Knows only the stack pointer.
void flow_state_init(FlowState *state, int64_t stack_offset);
// The bytes of it that are in use. Most states have few slots, and a copy can leave out the rest,
// since a join never adds one.
static inline size_t flow_state_size(const FlowState *state)
{
    return offsetof(FlowState, slots) + state->slot_count * sizeof(FrameSlot);
}
// Keeps in `state` what holds in both. Returns whether that changed it.
bool flow_state_join(FlowState *state, const FlowState *other);

Contents flow_state_load(const FlowState *state, int64_t offset, uint32_t size);
void flow_state_store(FlowState *state, FrameSlot slot);
// Forgets what a called function may change.
void flow_state_call(FlowState *state);
