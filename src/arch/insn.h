// What one instruction reads, writes and costs, as plain facts that need no knowledge of Zydis.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INSN_MAX_BYTES 15
#define SYSCALL_BYTES 2        // also of sysenter and int 0x80
#define RESUME_FLAG (1u << 16) // in the flags that a fault saves

// Registers as dependences see them: al, eax and rax are one, as are xmm0, ymm0 and zmm0.
enum {
    INSN_REG_GPR = 0, // 16 of them, in encoding order
    INSN_REG_RAX = 0,
    INSN_REG_RSP = 4,
    INSN_REG_RBP = 5,
    INSN_REG_VECTOR = 16, // 32
    INSN_REG_MASK = 48,   // 8
    INSN_REG_CARRY = 56,
    INSN_REG_FLAGS = 57, // the other status flags
    INSN_REG_X87 = 58,   // the whole x87 and MMX stack
    INSN_REG_COUNT = 59,
    INSN_REG_RIP = 62, // only as InsnMemory.base
    INSN_REG_NONE = 63,
};
typedef uint64_t RegSet; // bit n stands for register n

// The work that an instruction does, apart from its loads and stores.
typedef enum __attribute__((packed)) {
    OP_NONE, // nop, a plain move, load or store, a zeroing idiom
    OP_ALU,
    OP_BRANCH,
    OP_INT_MULTIPLY, // also other three-cycle integer work, such as crc32 and pdep
    OP_INT_DIVIDE,
    OP_VECTOR,
    OP_SHUFFLE,
    OP_VECTOR_MULTIPLY,
    OP_WIDE_MULTIPLY, // pmulld and pmullq, which take two passes on some cores
    OP_CARRYLESS,
    OP_CRYPTO,
    OP_FP_ADD, // also compare, minimum and maximum
    OP_FP_MULTIPLY,
    OP_FP_DIVIDE,
    OP_FP_SQRT,
    OP_CONVERT, // between number formats or register files
    OP_GATHER,  // or scatter
    OP_MICROCODE,
    OP_STRING, // movs, stos and the like with a rep prefix
    OP_SERIALIZE,
    OP_FENCE,
    OP_PREFETCH,
    OP_SYSCALL,
    OP_COUNT,
} InsnOp;

typedef enum __attribute__((packed)) {
    FLOW_NEXT,
    FLOW_CONDITIONAL,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_STOP, // ud2, hlt, int3
} InsnFlow;

// The explicit memory operand.
typedef struct {
    uint8_t base, index; // registers, or INSN_REG_NONE
    uint8_t scale;
    bool thread_local; // through fs or gs
    int64_t displacement;
} InsnMemory;

// What the model reads at every step comes first.
typedef struct {
    const char *mnemonic; // static, lower case, without prefixes
    RegSet reads;         // as values, with a register that is only partly overwritten
    RegSet address_reads; // to form an address
    RegSet writes;        // without rsp where push, pop, call and ret move it
    InsnOp op;
    InsnFlow flow;
    bool indirect;      // a jump or call through a register or memory
    bool loads, stores; // also implicitly, as push, pop, call and ret do
    bool locked;
    bool fusible; // fuses with a conditional jump that follows it
    bool has_memory, has_immediate;
    int8_t stack_change; // what push, pop, call and ret add to rsp
    uint8_t length;
    uint16_t access_size; // bytes, of one element for a string or gather; 0 without an access
    uint16_t operand_bits;
    uint16_t slow_cycles; // typical cost of OP_MICROCODE and OP_SERIALIZE
    InsnMemory memory;    // if has_memory
    int64_t immediate;    // the first one; for a direct branch, its distance from the next address
} Insn;

typedef enum { SYNTAX_INTEL, SYNTAX_ATT } InsnSyntax;

typedef struct {
    char text[128];
} InsnText;

// `bits` is 64 or 32. Returns false if the bytes start with no valid instruction.
bool insn_decode(const uint8_t *bytes, size_t size, unsigned bits, Insn *insn);
// The length alone, much faster; 0 if invalid.
unsigned insn_length(const uint8_t *bytes, size_t size, unsigned bits);
// The text of the instruction as if it stood at `address`; "(bad)" if invalid.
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
