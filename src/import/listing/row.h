// Reads one row of a listing, whichever tool printed it. Every part but the text is optional:
//
//     figures   bar   address   label   bytes   instruction   figures   comment
//
// Arrows and other marks between the parts are passed over.
#pragma once

#include "arch/x86/assemble/assemble.h"
#include "import/listing/figure.h"
#include "import/listing/text.h"

#define ROW_MAX_FIGURES 8
#define ROW_LOST_TEXT "(cut off)" // stands for the instruction of a row that ends before it

typedef enum {
    ROW_OTHER, // source, prose or a heading
    ROW_INSTRUCTION,
    ROW_BYTES, // the rest of the previous instruction's
    ROW_GAP,   // "..."
} RowKind;

typedef struct {
    uint8_t count;
    uint8_t bytes[INSN_MAX_BYTES];
} RowBytes;

typedef struct {
    RowKind kind;
    uint32_t line;
    const char *text; // without figures or a comment, if it is an instruction
    const char *comment;
    const char *label; // such as ".L3" or "fill+0x2e"; or NULL
    bool has_address, has_bar;
    uint32_t indent; // characters before the bytes or the text, from the bar if there is one
    uint64_t address;
    uint32_t source_line; // a number after the bar, or 0
    RowBytes printed;
    Assembled code;
    uint8_t figure_count, leading_count; // how many there are, and how many precede the text
    Figure figures[ROW_MAX_FIGURES];
} Row;

// The row's strings are in `text`.
Row row_read(ListingText *text, const Line *line, Assembler *assembler);

// Whether any of its figures is above zero.
bool row_has_samples(const Row *row);
// Removes the last figure before the text, which turned out to be something else.
void row_drop_leading_figure(Row *row);
