// Where the counting translator gets the program's code, and what it can tell by reading ahead.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    // Copies executable bytes and returns their number. They are `changeable` if a store could
    // alter them. A fragment depends on all that was read for it.
    size_t (*read)(void *context, uint64_t runtime_addr, uint8_t *bytes, size_t size,
                   bool *changeable);
    void *context;
} CountSource;

// Whether the code at the address is sure to overwrite the flags that `inc` sets, before it reads
// any of them.
bool count_source_ignores_flags(const CountSource *source, uint64_t runtime_addr);
