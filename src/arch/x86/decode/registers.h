// The x86 names of the registers that arch/insn.h knows by their roles.
//
// The 16 general-purpose registers are numbered in encoding order. al, eax and rax are one
// register, as are xmm0, ymm0 and zmm0.
#pragma once

#include "arch/insn.h"

enum {
    INSN_REG_RAX = INSN_REG_GPR,
    INSN_REG_RSP = INSN_REG_STACK,
    INSN_REG_RIP = INSN_REG_PC,
    INSN_REG_X87 = INSN_REG_FLOAT_STACK, // with the MMX registers
};

#define RESUME_FLAG (1u << 16) // in the flags that a fault saves
