// Decodes the instructions that a fragment is made of.
#pragma once

#include "arch/x86/count/fragment.h"
#include "arch/x86/translate/relocate.h"

typedef struct {
    bool changeable; // the program may write to their memory
    size_t count;
    uint8_t bytes[FRAGMENT_MAX_STEPS][INSN_MAX_BYTES];
    BlockInsn insns[FRAGMENT_MAX_STEPS];
} FragmentSteps;

// A path is cut short where one of its steps cannot lead to the next.
FragmentResult fragment_steps_decode(FragmentSteps *steps, const CountSource *source,
                                     FragmentRequest request);

// Not loop or jrcxz, which have no opposite and no long form.
static inline bool fragment_is_jcc(const BlockInsn *insn)
{
    return insn->kind == BLOCK_CONDITIONAL && insn->decoded.opcode >> 4 != 0xe;
}

static inline bool fragment_is_indirect(const BlockInsn *insn)
{
    return insn->kind == BLOCK_RETURN || insn->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
}
