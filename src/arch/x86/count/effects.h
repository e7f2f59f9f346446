// What one execution of an instruction counts as. docs/counting.md gives the rules.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t loads, stores;
    bool branch, conditional, syscall;
    bool bulk; // a rep string instruction, gather or scatter, whose elements are not counted
} Effects;

// For 64-bit code. All zero if the bytes are no instruction.
Effects effects_of(const uint8_t *bytes, size_t size);
