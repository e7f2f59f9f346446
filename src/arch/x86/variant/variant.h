// Ways to take away one instruction's cost while the program computes just what it did before.
//
// Each execution of a changed instruction uses up one record of a stream. A recording pass fills
// the records in, with a result or an address, and the variant reads them back. The baseline steps
// through the stream too, so that the two differ in the instruction alone. Every pass stops at the
// same execution, because its first act is to read the record, and the stream ends at a guard page.
#pragma once

#include "arch/insn.h"

typedef enum {
    VARIANT_SAME,     // no change
    VARIANT_HIT,      // its memory operand is an aligned one in cache; what it stores is lost
    VARIANT_PREFETCH, // its line is asked for some executions ahead
    VARIANT_CHEAP,    // its result comes a cycle or two after its inputs
    VARIANT_CUT,      // it runs, but its users do not wait for it
    VARIANT_SINGLE,   // no change, but the baseline pays for the one-cycle instruction twice
    VARIANT_UNLOCK,   // no lock or fence
    VARIANT_COPY,     // a rep movsb reads from elsewhere, so that its ranges do not overlap
    VARIANT_SKIP,     // it does not run, and its results come from the stream
    VARIANT_COUNT,
} VariantKind;

typedef enum {
    PASS_COUNT, // the original, keeping PatchSlots.stream up to date
    PASS_RECORD,
    PASS_BASELINE,
    PASS_VARIANT,
} Pass;

// The data of patched code.
typedef struct {
    uint64_t stream;                       // the next record, while no patched code runs
    uint64_t bulk;                         // the next bytes, for VARIANT_COPY
    uint64_t saved_pointer, saved_scratch; // the program's values of the two borrowed registers
    uint64_t spill, target;
    _Alignas(64) uint8_t vector[64];
    uint8_t sink[64]; // takes the stores of VARIANT_HIT
} PatchSlots;

// So far above each record, a variant that logs accesses has a word of a ReplayAccessLog.
#define VARIANT_LOG_DISTANCE (48 << 20)
// A recording pass may write so many bytes below the first record.
#define VARIANT_STREAM_MARGIN 4096

// The size of the record that it needs, a power of two; 0 if the variant does not suit it.
unsigned variant_record_bytes(VariantKind kind, const uint8_t *bytes, size_t size);
bool variant_logs_accesses(VariantKind kind);
// Whether it leaves the flags as they were before the instruction, so that none may be in use.
bool variant_drops_flags(VariantKind kind);
