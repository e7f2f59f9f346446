// The few instructions that make up most of counted code. They are encoded here because a large
// program needs a million of them while it waits, and Zydis's encoder is slow.
//
// Registers are 64-bit general ones, and slots are offsets from the gs base. Only
// count_emit_increment() changes the flags. All counted code lies in the lowest 2 GiB.
#pragma once

#include "arch/x86/translate/emit.h"

enum { COUNT_JUMP_BYTES = 5 };

void count_emit_save(Emitter *emitter, Slot slot, ZydisRegister reg);
void count_emit_load(Emitter *emitter, ZydisRegister reg, Slot slot);
void count_emit_set_slot(Emitter *emitter, Slot slot, uint32_t value);
void count_emit_set_register(Emitter *emitter, ZydisRegister reg, uint64_t value);
void count_emit_increment(Emitter *emitter, Slot slot);
// The same by way of a register, which is not rsp or r12.
void count_emit_increment_through(Emitter *emitter, Slot slot, ZydisRegister reg);
// Sets rcx to r11 - value.
void count_emit_difference(Emitter *emitter, uint64_t value);
// Sets rcx to the 32-bit entry of a table, chosen by the low 16 bits of `key`.
void count_emit_table_entry(Emitter *emitter, uint32_t table_addr, ZydisRegister key);
void count_emit_jump_to_rcx_plus(Emitter *emitter, uint32_t addend);
// One store, so that the return can forward from it. A large value goes to `literals`.
void count_emit_push(Emitter *emitter, Emitter *literals, uint64_t value);

void count_emit_jump(Emitter *emitter, uint64_t target_addr);
// A jump that count_retarget() may change while it runs. Returns the address of its end.
uint32_t count_emit_link(Emitter *emitter, uint64_t target_addr);
void count_retarget(Emitter *emitter, uint32_t end_addr, uint64_t target_addr);
// Does nothing until count_close_gate() makes it a jump, which it may while it runs. Returns the
// address of its end.
uint32_t count_emit_gate(Emitter *emitter, uint64_t target_addr);
void count_close_gate(Emitter *emitter, uint32_t end_addr);

// Forward branches. Each returns the address of its end, for the count_land function of its size.
// `condition` is the low four bits of a jcc's opcode.
uint32_t count_emit_near_branch(Emitter *emitter, unsigned condition);
uint32_t count_emit_short_branch(Emitter *emitter, unsigned condition);
uint32_t count_emit_short_jump(Emitter *emitter);
uint32_t count_emit_jrcxz(Emitter *emitter);
void count_land_near(Emitter *emitter, uint32_t end_addr);
void count_land_short(Emitter *emitter, uint32_t end_addr);
// Makes a short branch go on to the next instruction, even while it runs.
void count_cancel_short(Emitter *emitter, uint32_t end_addr);
