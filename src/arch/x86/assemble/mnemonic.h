// What a printed mnemonic may stand for. Zydis knows one name for each instruction; disassemblers
// add size suffixes, use other names and cut long ones short.
#pragma once

#include <Zydis/Zydis.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
    ZydisMnemonic mnemonic;
    uint16_t size;        // of a memory operand in bytes, if a suffix gives it; else 0
    bool folds_immediate; // the name stands for a last operand, as in cmpltsd
} MnemonicReading;

// The start of an instruction's text.
typedef struct {
    ZydisInstructionAttributes prefixes;
    char name[24];        // in lower case; empty if the text starts with no such word
    const char *operands; // the rest of the text
} Head;

typedef struct Mnemonics Mnemonics;

Mnemonics *mnemonics_new(void);
void mnemonics_free(Mnemonics *mnemonics);

Head mnemonic_head(const char *text);
// Readings, likeliest first; none for an unknown name. They last until the next call.
const GArray *mnemonic_readings(Mnemonics *mnemonics, const char *name);
