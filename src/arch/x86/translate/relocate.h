// Emits code that does what an instruction did at its own address.
//
// The program sees no difference in its registers, flags or memory: return addresses on the stack
// are the original ones. A transaction always aborts at its xbegin, as the architecture allows.
#pragma once

#include "arch/x86/decode/block.h"
#include "arch/x86/translate/emit.h"

// How translated code goes on after a branch. Neither function's code may fall through, and that
// of `to_fixed` must be under 128 bytes.
typedef struct {
    void (*to_fixed)(void *context, Emitter *emitter, uint64_t runtime_addr, bool taken);
    void (*to_computed)(void *context, Emitter *emitter);
    void *context;
    Slot target; // holds the address for `to_computed`
    Slot spill;  // free for any use within one instruction
} Relocator;

// For any kind of instruction but BLOCK_SYSCALL.
void relocate(const Relocator *relocator, Emitter *emitter, const BlockInsn *insn);
// As that, but a branch leads to the code that is emitted next, wherever it would have led. False
// for a system call or a transaction.
bool relocate_straight(Slot spill, Emitter *emitter, const BlockInsn *insn);

// The parts of those, for a translator that must know the state between them.

// Whether it reads or writes any part of the 64-bit register, even implicitly.
bool relocate_uses_register(const BlockInsn *insn, ZydisRegister reg);
// Copies a BLOCK_PLAIN instruction. If its rip-relative operand is out of reach, emits nothing,
// gives the operand's address and returns false.
bool relocate_nearby(Emitter *emitter, const BlockInsn *insn, uint64_t *operand_addr);
// For such an instruction: a register that it does not use, and a copy that takes the operand's
// address from that register.
ZydisRegister relocate_scratch(const BlockInsn *insn);
void relocate_through(Emitter *emitter, const BlockInsn *insn, ZydisRegister scratch);
// For a jump or call through memory.
void relocate_load_target(Emitter *emitter, const BlockInsn *insn, ZydisRegister reg);
