// The memory that an instruction touches, implicitly too, as formulas over its registers.
#pragma once

#include "arch/x86/decode/block.h"

#define TOUCH_MAX_RULES 4
#define TOUCH_MAX_LANES 16

typedef enum {
    TOUCH_PLAIN,  // base + index * scale + displacement
    TOUCH_TABLE,  // xlat: only the index's low byte counts
    TOUCH_BIT,    // bt and its like: `extra` holds a signed offset in bits
    TOUCH_STRING, // with rep: `extra` holds the count
    TOUCH_LANES,  // gather and scatter: the index is a vector, and `extra` the mask
} TouchForm;

// Registers are whole, or ZYDIS_REGISTER_NONE, and are read before the instruction runs.
typedef struct {
    uint64_t displacement;
    ZydisRegister segment, base, index, extra;
    TouchForm form;
    uint16_t size; // of one element
    uint8_t scale;
    uint8_t lanes, index_size; // for TOUCH_LANES
    bool narrow;               // the address has 32 bits
    bool loads, stores, prefetches;
} TouchRule;

// What a rule's registers held.
typedef struct {
    uint64_t fs_base, gs_base;
    const void *base, *index, *extra; // their bytes; NULL where the rule has none
    uint64_t count_left;              // for TOUCH_STRING: `extra` after the instruction
    bool backwards;                   // the direction flag
} TouchValues;

typedef struct {
    uint64_t runtime_addr; // the lowest byte
    uint64_t size;
} TouchRange;

// Returns their number. Those that only load come first.
size_t touch_rules(const BlockInsn *insn, TouchRule rules[TOUCH_MAX_RULES]);
// Returns their number, which is 0 for a count or mask of zero.
size_t touch_ranges(const TouchRule *rule, const TouchValues *values,
                    TouchRange ranges[TOUCH_MAX_LANES]);
