// What a logged block (arch/x86/translate/logged.h) shares with the dispatcher that runs it.
//
// A block leaves the registers that its addresses depend on in `words`, sets `next_addr` and
// `taken`, and jumps to `dispatcher`. This header needs no library, so a bare stub can use it.
#pragma once

#include <stdint.h>

#define LOG_MAX_WORDS 64

enum {
    MXCSR_DENORMAL_OPERAND = 1 << 1,
    MXCSR_UNDERFLOW = 1 << 4,
    MXCSR_STICKY_FLAGS = 0x3f,
    MXCSR_FLUSH_TO_ZERO = 1 << 15,
};

typedef struct {
    uint64_t words[LOG_MAX_WORDS];
    uint64_t next_addr;
    uint64_t taken;
    uint64_t spill;
    uint64_t dispatcher;
    // The program's MXCSR less the denormal and underflow flags. A block saves MXCSR to a word
    // after each floating-point operation and then loads this, so the dispatcher must gather the
    // flags. Clearing only those two spares the CPU the slow path of raising the others again.
    uint32_t quiet_mxcsr;
} LogSlots;

enum {
    LOG_SYSCALL = 1,    // the block is one system call, which it passes over
    LOG_SEES_MXCSR = 2, // it is one instruction that saves or loads MXCSR
    LOG_PAUSES = 4,     // it holds a pause
    LOG_WHOLE_COUNT =
        8, // it is one rep with no condition, whose words hold even if it is cut short
};

// All that the dispatcher needs to know about a block.
typedef struct {
    uint64_t mxcsr_words; // a bit for each word that holds a saved MXCSR
    uint8_t step_count, word_count;
    uint8_t flags;
} LogShape;
