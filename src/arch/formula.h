// What an instruction does to the integers and pointers in general-purpose registers, for code
// that follows a pointer from one instruction to the next.
#pragma once

#include "arch/insn.h"

#define FORMULA_REG_COUNT 16 // the general-purpose registers, numbered as in arch/insn.h
#define FORMULA_RESULT_REG 0 // holds a called function's result
#define FORMULA_RESULT_REGS ((RegSet)0x5) // and with the second half of a wide one
#define FORMULA_MEMORY 60 // in place of a register: the instruction's memory operand
#define FORMULA_POINTER_BYTES 8
// The stack pointer at a function's first instruction, from DWARF's canonical frame address.
#define FORMULA_ENTRY_STACK_OFFSET (-8)

typedef enum __attribute__((packed)) {
    FORMULA_UNKNOWN,
    FORMULA_SUM,    // the terms plus the constant: moves, address arithmetic, shifts and so on
    FORMULA_EITHER, // one of the two terms
    FORMULA_MASK,   // the first term, with only the bits that the constant has
} FormulaKind;

typedef struct {
    uint8_t source; // a register, FORMULA_MEMORY, INSN_REG_PC, or INSN_REG_NONE for no term
    int64_t factor;
} FormulaTerm;

// Whatever else the instruction writes becomes unknown.
typedef struct {
    FormulaKind kind;
    uint8_t target; // a register or FORMULA_MEMORY; INSN_REG_NONE for FORMULA_UNKNOWN
    bool narrow;    // a term or the result has too few bits for a pointer
    FormulaTerm terms[2];
    int64_t constant;
} Formula;

// For 64-bit code. The memory operand of a push or a pop is the top of the stack.
Formula formula_decode(const uint8_t *bytes, size_t size);

// The general-purpose register with this number in DWARF, or INSN_REG_NONE.
uint8_t formula_reg_of_dwarf(unsigned number);
