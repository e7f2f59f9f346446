// Follows types through one instruction.
#pragma once

#include "typeflow/code.h"
#include "typeflow/state.h"

// Adds what DWARF states at the instruction. Do this before the other two.
void step_refine(const FunctionCode *code, const CodeInsn *at, FlowState *state);
// Moves the state past the instruction.
void step_execute(const FunctionCode *code, const CodeInsn *at, FlowState *state);

// A place in a type that a memory operand refers to.
typedef struct {
    Contents address;
    TypeProbe probe;
    TypePath path;
} OperandTarget;

// Returns false if the instruction has no explicit memory operand, or its type is unknown.
bool step_find_target(const FunctionCode *code, const CodeInsn *at, const FlowState *state,
                      bool wants_pointer, OperandTarget *target);
