// The state of reading one row, which row.c shares with scanner.c. The first reads what comes
// before the instruction, and the second the instruction and what follows it.
#pragma once

#include "import/listing/row.h"

// What a lenient scan passed over, apart from cells between bars. It passes over only one.
typedef enum {
    STRAY_NONE,
    STRAY_SEPARATOR, // one character, such as a bar that came out as a letter
    STRAY_WORD,      // a column that some option of the tool adds
} Stray;

typedef struct {
    Row *row;
    GStringChunk *strings;
    Assembler *assembler;
    const char *line, *at;
    const char *margin; // the bar, or else the start of the line
    const char *code;   // the bytes, or NULL
    uint32_t tabs;
    Figure maybe_byte; // a lone printed byte, if it could also be a count
    bool is_lenient;   // it passes over text that is no known part of a row
    Stray stray;
} RowScanner;

// Arrows, box lines and geometric shapes: U+2180 to U+2BFF.
static inline bool scanner_is_drawing(const char *at)
{
    return (uint8_t)at[0] == 0xe2 && (uint8_t)at[1] >= 0x86 && (uint8_t)at[1] <= 0xaf;
}

// `end` is where the figure ends in the line.
void scanner_add_figure(RowScanner *reader, Figure figure, const char *end, bool trailing);
// Reads the rest of the line: the instruction, any figures after it, and its comment.
void scanner_read_instruction(RowScanner *reader);
