// The translated code of one address space, which counts what runs.
//
// A fragment is a run of instructions that goes on past conditional branches, to a jump, call,
// return or system call. One that follows a path goes on through branches of all kinds. Each way
// out of it is an exit with a counter, so running a fragment costs one increment, and an
// instruction has run as often as the exits from it onwards.
//
// Marks say, for every address in the translated code, what the program's own state is there. So a
// thread can be taken out of the code at any instruction, with no single-stepping.
#pragma once

#include "arch/insn.h"
#include "arch/x86/count/slots.h"
#include "arch/x86/translate/emit.h"

#include <glib.h>

// The arena: one piece of memory in the lowest 2 GiB. These are offsets in it.
enum {
    COUNT_LOOKUP_TABLE = 0,        // by the low 16 bits of an indirect branch's target
    COUNT_SYSCALL_TABLE = 1 << 18, // by number: a uint32_t, nonzero if unskid must see the call
    COUNT_NAME = 1 << 19,          // a string for memfd_create()
    COUNT_LITERALS = 1 << 20,
    COUNT_COLD = 8 << 20, // code that calls for unskid
    COUNT_HOT = 48 << 20,
    COUNT_ARENA_BYTES = 160 << 20,
};

// One instruction of a fragment. A fragment's steps are adjacent.
typedef struct {
    uint64_t runtime_addr;
    uint32_t gate_end; // of the gate before it, if a path branches to it; else 0
    uint8_t position;  // in its fragment
    bool branches;     // on its way to the next step
    uint8_t length;
    uint8_t bytes[INSN_MAX_BYTES];
} CountStep;

// Its index is that of its counter.
typedef struct {
    uint64_t target; // unless it is indirect
    uint32_t last_step;
    uint32_t link_end;     // of the jump that leaves, unless the branch is indirect
    uint32_t stub_addr;    // where that jump goes until it is linked
    uint32_t syscall_addr; // where a thread goes on once unskid has seen its system call
    bool taken;            // the last step branched
    bool indirect;
} CountExit;

typedef enum {
    MARK_BEFORE,     // step `index` has not run; those before it have, and are not counted yet
    MARK_AFTER,      // step `index` has run too
    MARK_LEAVING,    // exit `index` is taken, and not counted yet
    MARK_LEFT,       // exit `index` is taken and counted
    MARK_ARRIVING,   // an indirect branch is taken and counted
    MARK_AT_SYSCALL, // exit `index` is counted, but its system call has not run
    MARK_RETURNED,   // it has, and left a translated address in rcx
} MarkKind;

// Why a stub calls for unskid.
typedef enum {
    CALL_TRANSLATE,
    CALL_SYSCALL, // the mark is before a system call, whose exit is in `detail`
    CALL_STALE,   // the code of the fragment numbered `detail` has changed
} CallReason;

// Added code borrows r11, on which programs seldom wait, and rcx, which it can test without flags.
enum { SAVED_R11 = 1, SAVED_RCX = 2, SAVED_SCRATCH = 4 };

// Holds from its address to the next mark's. During an indirect branch, r11 has the target.
typedef struct {
    uint32_t code_addr;
    uint32_t index;
    uint32_t detail; // with SAVED_SCRATCH, that register's number
    uint8_t kind;    // MarkKind
    uint8_t saved;   // the registers whose values are in their slots
    uint8_t reason;  // CallReason, in a stub
} CountMark;

// The routine that every stub jumps to. It stops the thread with int3, after unblocking SIGTRAP:
// the kernel would otherwise unblock it for good and remove the program's handler.
typedef struct {
    uint32_t start;
    uint32_t saved;     // from here on, the TrapRegisters hold the thread's values
    uint32_t syscall;   // an instruction that unskid also borrows
    uint32_t unblocked; // from here on, `old_mask` holds the thread's mask
    uint32_t end;       // where int3 leaves rip
} TrapRoutine;

typedef struct {
    uint8_t *arena;
    uint32_t arena_addr;
    Emitter hot, cold, literals;
    TrapRoutine trap;
    uint32_t miss_addr;             // the stub for an unknown indirect target
    GArray *steps;                  // CountStep
    GArray *exits;                  // CountExit
    GArray *hot_marks, *cold_marks; // CountMark, by address
} CountCode;

// `arena` is zeroed, and the program's process has it at `arena_addr`.
void count_code_init(CountCode *code, uint8_t *arena, uint32_t arena_addr);
// The same, with all that `original` has. Threads can move from one arena to the other as they run.
void count_code_copy(CountCode *code, const CountCode *original, uint8_t *arena);
void count_code_clear(CountCode *code);
void count_code_watch_syscall(CountCode *code, unsigned number);
// Whether translating has run out of room. The last fragment is then unusable.
bool count_code_is_full(const CountCode *code);
// Whether over half of it is free, so that there is room for translations that are not needed.
bool count_code_is_roomy(const CountCode *code);

// Adds a mark at the end of the hot code.
void count_code_mark(CountCode *code, CountMark mark);
// Adds a stub that calls for unskid in the mark's state, and returns its address.
uint32_t count_code_stub(CountCode *code, CountMark mark);
// NULL for an address outside the translated code, or in the trap routine.
const CountMark *count_code_find_mark(const CountCode *code, uint64_t code_addr);

static inline CountStep *count_code_step(const CountCode *code, uint32_t index)
{
    return &g_array_index(code->steps, CountStep, index);
}

static inline CountExit *count_code_exit(const CountCode *code, uint32_t index)
{
    return &g_array_index(code->exits, CountExit, index);
}
