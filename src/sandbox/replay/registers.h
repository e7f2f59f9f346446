// A replay's registers, for code that names none of them.
#pragma once

#include "arch/insn.h"
#include "sandbox/protocol.h"

#include <string.h>

// The address of the next instruction.
static inline uint64_t registers_pc(const StubRegisters *registers)
{
    return registers->rip;
}

static inline void registers_set_pc(StubRegisters *registers, uint64_t runtime_addr)
{
    registers->rip = runtime_addr;
}

// The address of the breakpoint that ended a run.
static inline uint64_t registers_breakpoint(const StubRegisters *registers)
{
    return registers->rip - 1;
}

// By the numbers of arch/insn.h. Any but a general register reads as 0.
static inline uint64_t registers_get(const StubRegisters *registers, unsigned number)
{
    uint64_t value = 0;

    if (number < INSN_REG_VECTOR)
        memcpy(&value, (const uint64_t *)registers + number, sizeof value);
    return value;
}

// Of a memory operand, apart from what the program counter or the thread pointer adds.
static inline uint64_t registers_address(const StubRegisters *registers, const InsnMemory *memory)
{
    return registers_get(registers, memory->base) +
           registers_get(registers, memory->index) * memory->scale + (uint64_t)memory->displacement;
}

static inline void registers_set(StubRegisters *registers, unsigned number, uint64_t value)
{
    memcpy((uint64_t *)registers + number, &value, sizeof value);
}

static inline bool registers_equal(StubRegisters one, StubRegisters other, bool with_flags)
{
    if (!with_flags)
        one.rflags = other.rflags;
    return memcmp(&one, &other, sizeof one) == 0;
}
