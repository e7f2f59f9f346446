// What unskid and the sandbox's stub agree on: descriptors, memory layout and messages.
//
// unskid sends a request and the stub answers each with one reply, but for STUB_CLEAR, which has
// none. The stub runs the target's code, so nothing that it writes can be trusted.
#pragma once

// Offsets from the sandbox's base address, where the stub is loaded.
#define STUB_SHARED_OFFSET 0x100000
#define STUB_CODE_OFFSET 0x1200000
#define STUB_END_OFFSET 0x2800000

#ifndef __ASSEMBLER__

#include "arch/x86/translate/log_slots.h"

#include <stddef.h>

#define STUB_PAGE_SIZE UINT64_C(4096)
#define STUB_ADDRESS_LIMIT UINT64_C(0x7ffffffff000)
#define STUB_XSTATE_BYTES 16384
#define STUB_LOG_WORDS (1u << 21)
#define STUB_TABLE_BITS 16
#define STUB_TABLE_SIZE (1u << STUB_TABLE_BITS)
#define STUB_CODE_BYTES (16u << 20)

// Only the first two stay open.
enum { STUB_FD_SOCKET, STUB_FD_POOL, STUB_FD_SHARED, STUB_FD_CODE, STUB_FD_PROGRAM, STUB_FD_COUNT };

// entry.S relies on this order.
typedef struct {
    uint64_t rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15;
    uint64_t rflags, rip;
} StubRegisters;

#define RFLAGS_TRAP (1u << 8)
#define RFLAGS_DIRECTION (1u << 10)
#define RFLAGS_STATUS_AND_DIRECTION 0xcd5u // not those that trap

// A block's record in the log is this header and then its words.
#define STUB_RECORD_TAKEN (UINT64_C(1) << 32) // the low 32 bits are the block's id
#define STUB_RECORD_BACKWARDS (UINT64_C(1) << 33)

static inline uint64_t stub_record_header(uint32_t id, uint64_t taken, uint64_t rflags)
{
    return id | (taken ? STUB_RECORD_TAKEN : 0) |
           (rflags & RFLAGS_DIRECTION ? STUB_RECORD_BACKWARDS : 0);
}

// Both sides may write this.
typedef struct {
    StubRegisters registers; // between blocks
    uint64_t fs_base, gs_base;
    uint64_t steps, step_limit;
    uint64_t log_used;
    uint32_t uid, gid;
    uint32_t replays;          // it serves STUB_REPLAY alone; read once, at start-up
    uint32_t epoch;            // that of the table's valid entries
    uint32_t until_repeat;     // stop once the registers are again as they were at STUB_RUN
    _Atomic uint32_t stop_now; // may be set while the stub runs
    _Alignas(64) LogSlots slots;
    _Alignas(64) uint8_t xstate[STUB_XSTATE_BYTES]; // up to date after any reply but STUB_SIGNAL
    uint64_t log[STUB_LOG_WORDS];
} StubShared;

typedef struct {
    uint64_t runtime_addr;
    uint32_t epoch;
    uint32_t code_offset; // of its translation, in StubCode.bytes
    uint32_t id;
    LogShape shape;
} StubBlock;

// Only unskid may write this.
typedef struct {
    StubBlock table[STUB_TABLE_SIZE]; // never more than three quarters full
    uint8_t bytes[STUB_CODE_BYTES];
} StubCode;

_Static_assert(STUB_SHARED_OFFSET + sizeof(StubShared) <= STUB_CODE_OFFSET, "overlap");
_Static_assert(STUB_CODE_OFFSET + sizeof(StubCode) <= STUB_END_OFFSET, "overlap");

// The index of the block's entry, or else of the free one where it belongs.
static inline size_t stub_table_find(const StubCode *code, uint32_t epoch, uint64_t runtime_addr)
{
    size_t at = runtime_addr * UINT64_C(0x9e3779b97f4a7c15) >> (64 - STUB_TABLE_BITS);

    while (code->table[at].epoch == epoch && code->table[at].runtime_addr != runtime_addr)
        at = (at + 1) % STUB_TABLE_SIZE;
    return at;
}

typedef enum {
    STUB_RUN,        // from the shared registers, forgetting any signal
    STUB_MAP_RESUME, // after STUB_SIGNAL: map part of the pool, and retry the instruction
    STUB_CLEAR,      // unmap all of the target's memory
    STUB_REPLAY,     // obey the order in replay_protocol.h
} StubRequestKind;

typedef struct {
    uint64_t runtime_addr, size, pool_offset; // for STUB_MAP_RESUME
    uint32_t writable;
    uint32_t kind; // StubRequestKind
} StubRequest;

typedef enum {
    STUB_READY,   // unasked at first, and after STUB_REPLAY
    STUB_FAILED,  // one of the stub's own system calls did; it then exits
    STUB_SIGNAL,  // an instruction raised one
    STUB_MISS,    // the table has no block for rip
    STUB_LIMIT,   // step_limit was reached
    STUB_STOPPED, // stop_now was set, or the log is full
    STUB_SYSCALL,
    STUB_PAUSE_LOOP,
    STUB_REPEAT,
} StubReplyKind;

typedef struct {
    uint32_t kind;       // StubReplyKind
    uint32_t number;     // of the signal, or of the system call that failed
    int64_t code;        // the signal's si_code, or the errno
    uint64_t fault_addr; // si_addr
    uint64_t code_addr;  // within the translation
} StubReply;

#endif
