// Writes a function that does nothing but run one instruction again and again, for timing.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PROBE_REPEATS = 32, // of the instruction, in one call
    PROBE_CODE_BYTES = 4096,
    PROBE_SCRATCH_BYTES = PROBE_REPEATS * 64,
};

// `scratch` is aligned to 64 bytes. No repeat waits for the one before.
typedef void InsnProbe(void *scratch);

// `code` has PROBE_CODE_BYTES, and can run at any address. Returns false unless the instruction
// uses only ordinary registers and at most one explicit memory operand, which is moved to the
// scratch memory. Even so it may fault, so call the result in a process of its own.
bool probe_write(const uint8_t *bytes, size_t length, uint8_t *code);
