// Reads an instruction's operands. One reader serves AT&T, Intel and Go syntax: they spell the
// same parts, and no spelling means two things.
#pragma once

#include <Zydis/Zydis.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
    GHashTable *registers; // by lower-case name
    unsigned bits;
    bool go;
} Dialect;

typedef struct {
    ZydisEncoderOperand list[ZYDIS_ENCODER_MAX_OPERANDS]; // destination first, without the mask
    uint8_t count;
    ZydisRegister mask;
    ZydisInstructionAttributes segment;
    bool zeroing;
    bool indirect;     // as a branch's operand, it would not be the target's name
    bool has_register; // anywhere
    bool words_follow; // they were ignored
} Operands;

Dialect dialect_of(const char *context);
void dialect_clear(Dialect *dialect);

// Go's general registers come out as wide as addresses. Returns false for malformed text.
bool operands_parse(const Dialect *dialect, const char *text, Operands *operands);
