// Writes machine code into a buffer that will run at another address.
//
// Translated code keeps its own data in slots: memory within 2 GiB of the code, named by offset.
// No helper here changes the flags or touches the stack, unless its name says so.
//
// Once the buffer is full or Zydis refuses an instruction, `failed` is set and stays set: write
// a whole block, then check once.
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
    uint64_t runtime_addr; // of bytes[0]
    uint64_t slots_addr;
    bool failed;
} Emitter;

typedef size_t Slot;

static inline uint64_t emit_here(const Emitter *emitter)
{
    return emitter->runtime_addr + emitter->size;
}

ZydisEncoderOperand emit_register(ZydisRegister reg);
ZydisEncoderOperand emit_immediate(int64_t value);
ZydisEncoderOperand emit_memory(ZydisRegister base, int64_t displacement, uint16_t size);
ZydisEncoderOperand emit_slot(const Emitter *emitter, Slot slot, uint16_t size);

void emit_bytes(Emitter *emitter, const uint8_t *bytes, size_t size);
// Branch targets and rip-relative displacements in the request are absolute addresses.
void emit_request(Emitter *emitter, ZydisEncoderRequest *request);
void emit_unary(Emitter *emitter, ZydisMnemonic mnemonic, ZydisEncoderOperand operand);
void emit_binary(Emitter *emitter, ZydisMnemonic mnemonic, ZydisEncoderOperand destination,
                 ZydisEncoderOperand source);

// For a 64-bit general register, a vector register, or the low 16 bits of a mask register.
void emit_save(Emitter *emitter, Slot slot, ZydisRegister reg);
// For 64-bit general registers.
void emit_restore(Emitter *emitter, ZydisRegister reg, Slot slot);
void emit_set_register(Emitter *emitter, ZydisRegister reg, uint64_t value);
void emit_set_slot(Emitter *emitter, Slot slot, uint64_t value);
void emit_push(Emitter *emitter, uint64_t value);
