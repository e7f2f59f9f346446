// Translates a block so that it logs what it touches, and reads that log back.
//
// The added code only moves registers to fixed slots (arch/x86/translate/log_slots.h), so it needs
// neither flags nor stack. Addresses are worked out afterwards, from the saved registers.
#pragma once

#include "arch/x86/decode/touch.h"
#include "arch/x86/translate/emit.h"
#include "arch/x86/translate/log_slots.h"

// No block's translation is longer.
#define LOGGED_MAX_CODE_BYTES 4096

// A rule, and the words that hold its registers.
typedef struct {
    TouchRule rule;
    uint8_t base_word, index_word, extra_word, count_left_word;
} LoggedTouch;

typedef struct {
    uint16_t offset;   // of the instruction in the block
    uint16_t code_end; // where its translation ends, from the start of the block's
    uint8_t length;
    uint8_t first_touch, touch_count;
    uint8_t mxcsr_word;
} LoggedStep;

typedef struct {
    uint64_t runtime_addr;
    uint64_t successors[2]; // those that the code names, else 0
    LogShape shape;
    uint16_t size;
    uint8_t *bytes; // the original code
    LoggedStep *steps;
    LoggedTouch *touches;
} LoggedBlock;

// One execution of a block.
typedef struct {
    const uint64_t *words; // shape.word_count of them; any values are safe
    uint64_t fs_base, gs_base;
    bool backwards; // the direction flag
} LoggedRun;

// Translates the block at the start of `bytes`; the emitter's slots are a LogSlots. Returns NULL,
// with the emitter as it was, if the block cannot be translated.
LoggedBlock *logged_block_new(const uint8_t *bytes, size_t size, uint64_t runtime_addr,
                              Emitter *emitter);
void logged_block_free(LoggedBlock *block);

size_t logged_ranges(const LoggedTouch *touch, const LoggedRun *run,
                     TouchRange ranges[TOUCH_MAX_LANES]);
// Whether an operand or result was subnormal, and not replaced by zero.
bool logged_denormal(const LoggedStep *step, const LoggedRun *run);
