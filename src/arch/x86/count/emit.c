#include "arch/x86/count/emit.h"

#include <string.h>

enum {
    PREFIX_DS = 0x3e,
    PREFIX_GS = 0x65,
    REX = 0x40,
    REX_W = 0x48,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_LONG_NOP = 0x1f,
    OPCODE_PUSH_IMMEDIATE = 0x68,
    OPCODE_JCC_SHORT = 0x70,
    OPCODE_JCC_NEAR = 0x80,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_NOP = 0x90,
    OPCODE_MOVZX_WORD = 0xb7,
    OPCODE_SET_REGISTER = 0xb8,
    OPCODE_STORE_IMMEDIATE = 0xc7,
    OPCODE_JRCXZ = 0xe3,
    OPCODE_JUMP_NEAR = 0xe9,
    OPCODE_JUMP_SHORT = 0xeb,
    OPCODE_GROUP_5 = 0xff, // its operation is in ModRM's reg field
    GROUP_5_INC = 0,
    GROUP_5_JUMP = 4,
    GROUP_5_PUSH = 6,
};

enum { MOD_MEMORY, MOD_DISP8, MOD_DISP32, MOD_REGISTER };
enum { RCX = 1, R11 = 11, RM_SIB = 4, NO_INDEX = 4, NO_BASE = 5 };
enum { FETCH_BYTES = 16 }; // no CPU fetches code in smaller pieces
enum { GATE_BYTES = 7 };

typedef uint32_t Unaligned __attribute__((aligned(1)));

#define EMIT(emitter, ...) \
    emit_bytes(emitter, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

// A SIB byte has the same form.
static uint8_t modrm(unsigned mod, unsigned reg, unsigned rm)
{
    return (uint8_t)(mod << 6 | (reg & 7) << 3 | (rm & 7));
}

static uint8_t rex(unsigned prefix, unsigned reg, unsigned rm)
{
    return (uint8_t)(prefix | reg >> 3 << 2 | rm >> 3);
}

static unsigned number_of(ZydisRegister reg)
{
    return reg - ZYDIS_REGISTER_RAX;
}

static void emit_u32(Emitter *emitter, uint64_t value)
{
    emit_bytes(emitter, (const uint8_t *)&value, sizeof(uint32_t));
}

static void emit_absolute(Emitter *emitter, uint8_t opcode, unsigned reg, uint64_t addr)
{
    EMIT(emitter, opcode, modrm(MOD_MEMORY, reg, RM_SIB), modrm(0, NO_INDEX, NO_BASE));
    emit_u32(emitter, addr);
}

static void emit_on_slot(Emitter *emitter, uint8_t opcode, unsigned reg, Slot slot)
{
    EMIT(emitter, PREFIX_GS, rex(REX_W, reg, 0));
    emit_absolute(emitter, opcode, reg, slot);
}

void count_emit_save(Emitter *emitter, Slot slot, ZydisRegister reg)
{
    emit_on_slot(emitter, OPCODE_STORE, number_of(reg), slot);
}

void count_emit_load(Emitter *emitter, ZydisRegister reg, Slot slot)
{
    emit_on_slot(emitter, OPCODE_LOAD, number_of(reg), slot);
}

void count_emit_set_slot(Emitter *emitter, Slot slot, uint32_t value)
{
    emit_on_slot(emitter, OPCODE_STORE_IMMEDIATE, 0, slot);
    emit_u32(emitter, value);
}

void count_emit_increment(Emitter *emitter, Slot slot)
{
    emit_on_slot(emitter, OPCODE_GROUP_5, GROUP_5_INC, slot);
}

void count_emit_set_register(Emitter *emitter, ZydisRegister reg, uint64_t value)
{
    unsigned number = number_of(reg);

    EMIT(emitter, rex(REX_W, 0, number), (uint8_t)(OPCODE_SET_REGISTER | (number & 7)));
    emit_bytes(emitter, (const uint8_t *)&value, sizeof value);
}

void count_emit_increment_through(Emitter *emitter, Slot slot, ZydisRegister reg)
{
    unsigned number = number_of(reg);

    count_emit_load(emitter, reg, slot);
    EMIT(emitter, rex(REX_W, number, number), OPCODE_LEA, modrm(MOD_DISP8, number, number), 1);
    count_emit_save(emitter, slot, reg);
}

void count_emit_difference(Emitter *emitter, uint64_t value)
{
    if (value <= INT32_MAX) {
        EMIT(emitter, rex(REX_W, RCX, R11), OPCODE_LEA, modrm(MOD_DISP32, RCX, R11));
        emit_u32(emitter, -value);
        return;
    }
    count_emit_set_register(emitter, ZYDIS_REGISTER_RCX, -value);
    EMIT(emitter, rex(REX_W, RCX, R11), OPCODE_LEA, modrm(MOD_MEMORY, RCX, RM_SIB),
         modrm(0, RCX, R11));
}

void count_emit_table_entry(Emitter *emitter, uint32_t table_addr, ZydisRegister key)
{
    enum { SCALE_4 = 2 };

    EMIT(emitter, rex(REX, RCX, number_of(key)), OPCODE_ESCAPE, OPCODE_MOVZX_WORD,
         modrm(MOD_REGISTER, RCX, number_of(key)));
    EMIT(emitter, OPCODE_LOAD, modrm(MOD_MEMORY, RCX, RM_SIB), modrm(SCALE_4, RCX, NO_BASE));
    emit_u32(emitter, table_addr);
}

void count_emit_jump_to_rcx_plus(Emitter *emitter, uint32_t addend)
{
    EMIT(emitter, OPCODE_LEA, modrm(MOD_DISP32, RCX, RCX));
    emit_u32(emitter, addend);
    EMIT(emitter, OPCODE_GROUP_5, modrm(MOD_REGISTER, GROUP_5_JUMP, RCX));
}

void count_emit_push(Emitter *emitter, Emitter *literals, uint64_t value)
{
    if (value <= INT32_MAX) {
        EMIT(emitter, OPCODE_PUSH_IMMEDIATE);
        emit_u32(emitter, value);
        return;
    }
    emit_absolute(emitter, OPCODE_GROUP_5, GROUP_5_PUSH, emit_here(literals));
    emit_bytes(literals, (const uint8_t *)&value, sizeof value);
}

void count_emit_jump(Emitter *emitter, uint64_t target_addr)
{
    uint64_t distance = target_addr - emit_here(emitter) - COUNT_JUMP_BYTES;

    EMIT(emitter, OPCODE_JUMP_NEAR);
    emit_u32(emitter, distance);
}

// The next bytes can then be changed with one store while they run.
static void keep_together(Emitter *emitter, size_t size)
{
    while (!emitter->failed && emit_here(emitter) % FETCH_BYTES > FETCH_BYTES - size)
        EMIT(emitter, OPCODE_NOP);
}

uint32_t count_emit_link(Emitter *emitter, uint64_t target_addr)
{
    keep_together(emitter, COUNT_JUMP_BYTES);
    count_emit_jump(emitter, target_addr);
    return (uint32_t)emit_here(emitter);
}

static uint8_t *bytes_before(const Emitter *emitter, uint32_t end_addr, size_t size)
{
    return emitter->bytes + (end_addr - emitter->runtime_addr - size);
}

// A long nop, whose unused displacement is that of the jump which it can become.
uint32_t count_emit_gate(Emitter *emitter, uint64_t target_addr)
{
    keep_together(emitter, sizeof(Unaligned));
    uint64_t distance = target_addr - emit_here(emitter) - GATE_BYTES;

    EMIT(emitter, OPCODE_ESCAPE, OPCODE_LONG_NOP, modrm(MOD_DISP32, 0, 0));
    emit_u32(emitter, distance);
    return (uint32_t)emit_here(emitter);
}

// The prefixes only fill the room.
void count_close_gate(Emitter *emitter, uint32_t end_addr)
{
    uint8_t *gate = bytes_before(emitter, end_addr, GATE_BYTES);

    *(volatile Unaligned *)gate =
        PREFIX_DS | PREFIX_DS << 8 | OPCODE_JUMP_NEAR << 16 | (uint32_t)gate[3] << 24;
}

void count_retarget(Emitter *emitter, uint32_t end_addr, uint64_t target_addr)
{
    volatile Unaligned *distance = (Unaligned *)bytes_before(emitter, end_addr, sizeof *distance);

    __atomic_thread_fence(__ATOMIC_RELEASE);
    *distance = (uint32_t)(target_addr - end_addr);
}

uint32_t count_emit_near_branch(Emitter *emitter, unsigned condition)
{
    EMIT(emitter, OPCODE_ESCAPE, (uint8_t)(OPCODE_JCC_NEAR | condition));
    emit_u32(emitter, 0);
    return (uint32_t)emit_here(emitter);
}

static uint32_t emit_short(Emitter *emitter, unsigned opcode)
{
    EMIT(emitter, (uint8_t)opcode, 0);
    return (uint32_t)emit_here(emitter);
}

uint32_t count_emit_short_branch(Emitter *emitter, unsigned condition)
{
    return emit_short(emitter, OPCODE_JCC_SHORT | condition);
}

uint32_t count_emit_short_jump(Emitter *emitter)
{
    return emit_short(emitter, OPCODE_JUMP_SHORT);
}

uint32_t count_emit_jrcxz(Emitter *emitter)
{
    return emit_short(emitter, OPCODE_JRCXZ);
}

void count_land_near(Emitter *emitter, uint32_t end_addr)
{
    if (!emitter->failed)
        count_retarget(emitter, end_addr, emit_here(emitter));
}

void count_land_short(Emitter *emitter, uint32_t end_addr)
{
    uint64_t distance = emit_here(emitter) - end_addr;

    emitter->failed |= distance > INT8_MAX;
    if (!emitter->failed)
        *bytes_before(emitter, end_addr, 1) = (uint8_t)distance;
}

void count_cancel_short(Emitter *emitter, uint32_t end_addr)
{
    *(volatile uint8_t *)bytes_before(emitter, end_addr, 1) = 0;
}
