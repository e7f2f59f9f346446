// What one instruction reads, writes, computes and costs, in terms that hold on any architecture.
//
// Code outside arch/ asks these facts. It may show the mnemonic or use it as a key, but never
// compares it with a name.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INSN_MAX_BYTES 15
#define SYSCALL_BYTES 2 // the length of an instruction that makes a system call

// Registers as dependences see them: all the widths of a register have one number.
enum {
    INSN_REG_GPR = 0,            // the first of the general-purpose registers
    INSN_REG_SYSCALL = 0,        // the one that holds a system call's number
    INSN_REG_THIRD_ARGUMENT = 2, // of a function or a system call
    INSN_REG_STACK = 4,          // the stack pointer
    INSN_REG_FRAME = 5,          // the frame pointer, in code that keeps one
    INSN_REG_VECTOR = 16,        // the first of the vector registers
    INSN_REG_MASK = 48,          // the first of the registers that select a vector's lanes
    INSN_REG_CARRY = 56,         // the carry flag
    INSN_REG_FLAGS = 57,         // the other status flags
    INSN_REG_FLOAT_STACK = 58,   // a whole stack of floating-point registers
    INSN_REG_COUNT = 59,
    INSN_REG_PC = 62, // the address of the next instruction; only as InsnMemory.base
    INSN_REG_NONE = 63,
};
typedef uint64_t RegSet; // bit n stands for register n

#define INSN_GENERAL_REGS (((RegSet)1 << INSN_REG_VECTOR) - 1)
#define INSN_VECTOR_REGS (((RegSet)1 << INSN_REG_MASK) - ((RegSet)1 << INSN_REG_VECTOR))
#define INSN_FLAG_REGS ((RegSet)1 << INSN_REG_CARRY | (RegSet)1 << INSN_REG_FLAGS)
// The registers that a called function must leave as it found them.
#define INSN_CALLEE_SAVED_REGS ((RegSet)0xf038)

// The kind of work that an instruction does, apart from its loads and stores. It decides the cost.
typedef enum __attribute__((packed)) {
    OP_NONE, // a plain move, load or store, a zeroing idiom, padding
    OP_ALU,
    OP_BRANCH,
    OP_INT_MULTIPLY, // also other three-cycle integer work, such as a CRC step
    OP_INT_DIVIDE,
    OP_VECTOR,
    OP_SHUFFLE,
    OP_VECTOR_MULTIPLY,
    OP_WIDE_MULTIPLY, // of 32- or 64-bit integer lanes, which takes two passes on some cores
    OP_CARRYLESS,
    OP_CRYPTO,
    OP_FP_ADD, // also compare, minimum and maximum
    OP_FP_MULTIPLY,
    OP_FP_DIVIDE,
    OP_FP_SQRT,
    OP_CONVERT, // between number formats or register files
    OP_GATHER,  // or scatter
    OP_MICROCODE,
    OP_STRING, // copies, fills or scans a whole range of memory
    OP_SERIALIZE,
    OP_FENCE,
    OP_PREFETCH,
    OP_SYSCALL,
    OP_COUNT,
} InsnOp;

// What an instruction is for, where analysis needs to know more than its cost.
typedef enum __attribute__((packed)) {
    MEANS_OTHER,
    MEANS_NOTHING, // it only fills space
    MEANS_COPY,    // perhaps with sign extension
    MEANS_ZERO_EXTEND,
    MEANS_SELECT,  // one of two values, by the flags
    MEANS_ADDRESS, // its result is the address of its memory operand
    MEANS_ADD,
    MEANS_SUBTRACT,
    MEANS_INCREMENT,
    MEANS_DECREMENT,
    MEANS_AND,
    MEANS_SHIFT_LEFT,
    MEANS_SHIFT_RIGHT,    // filling with zeros
    MEANS_SPIN_HINT,      // it tells the core that the thread is waiting in a loop
    MEANS_READ_CLOCK,     // it reads the core's time-stamp counter
    MEANS_VM_EXIT,        // in a virtual machine, it always traps to the hypervisor
    MEANS_SYSCALL,        // by the 64-bit table of calls
    MEANS_COMPAT_SYSCALL, // by the 32-bit table
} InsnMeaning;

typedef enum __attribute__((packed)) {
    FLOW_NEXT,
    FLOW_CONDITIONAL,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_STOP, // it traps or halts
} InsnFlow;

// The explicit memory operand.
typedef struct {
    uint8_t base, index; // registers, or INSN_REG_NONE
    uint8_t scale;
    bool thread_local; // relative to the thread pointer
    int64_t displacement;
} InsnMemory;

// What the model reads at every step comes first.
typedef struct {
    const char *mnemonic; // static, lower case, without prefixes
    RegSet reads;         // as values, with a register that is only partly overwritten
    RegSet address_reads; // to form an address
    RegSet writes;        // without the stack pointer, where `stack_change` moves it
    InsnOp op;
    InsnFlow flow;
    bool indirect;      // a jump or call through a register or memory
    bool loads, stores; // also implicitly, as a push, a call or a return does
    bool locked;
    bool fusible; // fuses with a conditional jump that follows it
    bool has_memory, has_immediate;
    int8_t stack_change; // what a push, a pop, a call or a return adds to the stack pointer
    uint8_t length;
    InsnMeaning meaning;
    uint16_t access_size; // bytes, of one element for a string or gather; 0 without an access
    uint16_t operand_bits;
    uint16_t slow_cycles; // typical cost of OP_MICROCODE and OP_SERIALIZE
    RegSet merges; // of `reads`: one that only supplies the bits that a narrow result leaves alone
    InsnMemory memory; // if has_memory
    int64_t immediate; // the first one; for a direct branch, its distance from the next address
} Insn;

typedef enum { SYNTAX_INTEL, SYNTAX_ATT } InsnSyntax;

typedef struct {
    char text[128];
} InsnText;

// `bits` is 64 or 32. Returns false if the bytes start with no valid instruction.
bool insn_decode(const uint8_t *bytes, size_t size, unsigned bits, Insn *insn);
// The length alone, much faster; 0 if invalid.
unsigned insn_length(const uint8_t *bytes, size_t size, unsigned bits);
// The same, but also for an instruction that is too new to decode, if its encoding shows its
// length.
unsigned insn_likely_length(const uint8_t *bytes, size_t size, unsigned bits);
// The text of the instruction as if it stood at `address`. One that is too new to decode is shown
// as its bytes, and an invalid one as "(bad)".
InsnText insn_format(const uint8_t *bytes, size_t size, unsigned bits, uint64_t address,
                     InsnSyntax syntax);

static inline RegSet regset_of(unsigned reg)
{
    return reg < INSN_REG_COUNT ? (RegSet)1 << reg : 0;
}

// Whether the next instruction in memory may run after it, at once or when a call returns.
static inline bool insn_falls_through(const Insn *insn)
{
    return insn->flow == FLOW_NEXT || insn->flow == FLOW_CONDITIONAL || insn->flow == FLOW_CALL;
}

// Whether the instruction names its target.
static inline bool insn_is_direct_branch(const Insn *insn)
{
    return !insn->indirect &&
           (insn->flow == FLOW_CONDITIONAL || insn->flow == FLOW_JUMP || insn->flow == FLOW_CALL);
}

// Whether its memory operand is at a fixed distance from the code, as a global variable is.
static inline bool insn_is_pc_relative(const Insn *insn)
{
    return insn->has_memory && insn->memory.base == INSN_REG_PC;
}

// Whether the stack pointer alone gives the address that it accesses.
static inline bool insn_uses_stack_slot(const Insn *insn)
{
    return insn->address_reads == regset_of(INSN_REG_STACK);
}

// Whether it seems to access its function's stack frame. The frame pointer may be an ordinary
// register, so it counts only with the offsets that locals and arguments have in `bits`-bit code.
bool insn_uses_stack_frame(const Insn *insn, unsigned bits);
