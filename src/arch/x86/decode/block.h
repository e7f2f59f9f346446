// Decodes a basic block of 64-bit code for translation, whatever is to be added to it.
#pragma once

#include "arch/insn.h"

#include <Zydis/Zydis.h>

#define BLOCK_MAX_INSNS 32

// What a translator must do about an instruction. Every kind but the first ends a block.
typedef enum {
    BLOCK_PLAIN,       // it can be copied
    BLOCK_CONDITIONAL, // jcc, loop, jrcxz
    BLOCK_JUMP,
    BLOCK_CALL,
    BLOCK_RETURN,
    BLOCK_XBEGIN,
    BLOCK_SYSCALL,
} BlockInsnKind;

typedef struct {
    uint64_t runtime_addr;
    const uint8_t *bytes; // within those that were decoded
    BlockInsnKind kind;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} BlockInsn;

typedef struct {
    size_t count;
    BlockInsn insns[BLOCK_MAX_INSNS];
} Block;

// The block stops short of anything that cannot be translated, so the result is false only if the
// first instruction is such: invalid, cut off, a far branch, a software interrupt, or a change to
// fs or gs.
bool block_decode(const uint8_t *bytes, size_t size, uint64_t runtime_addr, Block *block);
bool block_decode_insn(const uint8_t *bytes, size_t size, uint64_t runtime_addr, BlockInsn *insn);

static inline uint64_t block_insn_end(const BlockInsn *insn)
{
    return insn->runtime_addr + insn->decoded.length;
}

// Where a direct branch goes; 0 for any other instruction.
uint64_t block_insn_target(const BlockInsn *insn);
// The address, within its segment, of a memory operand that is rip-relative or absolute.
bool block_insn_fixed_address(const BlockInsn *insn, const ZydisDecodedOperand *operand,
                              uint64_t *runtime_addr);

// The 64-bit register that `reg` is part of.
static inline ZydisRegister block_whole_register(ZydisRegister reg)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}
