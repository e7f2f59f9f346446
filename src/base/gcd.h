// The greatest common divisor, for strides.
#pragma once

#include <stdint.h>

// With 0 it gives the other number, so 0 can stand for "no step seen yet".
static inline uint64_t gcd(uint64_t one, uint64_t other)
{
    while (other) {
        uint64_t rest = one % other;

        one = other;
        other = rest;
    }
    return one;
}
