// Turns an instruction as a disassembler printed it back into bytes, so that insn_decode() can say
// what it reads and writes. It takes AT&T, Intel and Go syntax.
//
// The bytes are for analysis, not for running: a branch's distance is 0, a symbol stands for an
// address made up from its name, and broadcasts and rounding modes are left out.
#pragma once

#include "arch/insn.h"

#include <glib.h>

typedef struct Assembler Assembler;

typedef enum {
    ASSEMBLED_NOTHING,  // the mnemonic is unknown
    ASSEMBLED_PREFIX,   // it is only a prefix, which LLVM prints as a row of its own
    ASSEMBLED_MNEMONIC, // the operands are cut off or wrong; any bytes have stand-ins for them
    ASSEMBLED_LOOSELY,  // it could also be prose: it names no register, and more words follow
    ASSEMBLED_FULLY,
} AssembledHow;

typedef struct {
    AssembledHow how;
    bool names_register; // even if the mnemonic is unknown
    uint8_t length;      // 0 if there are no bytes
    uint8_t bytes[INSN_MAX_BYTES];
} Assembled;

// `context` is the UTF-8 text that the instructions come from. It shows whether the code is 32-bit
// and whether it is in Go's syntax, which one instruction alone may not.
Assembler *assembler_new(const char *context);
void assembler_free(Assembler *assembler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Assembler, assembler_free)

unsigned assembler_bits(const Assembler *assembler);
// Whether `text` starts with a mnemonic, after any prefixes.
bool assembler_knows(Assembler *assembler, const char *text);
// `text` has no comment, but may end in a `<symbol>`.
Assembled assemble(Assembler *assembler, const char *text);
// The part of `text` after its prefixes and mnemonic.
const char *assemble_operand_text(const char *text);
