// Shortens UTF-8 text without cutting a character in two.
#pragma once

#include <stddef.h>

// A copy of the longest start of `text` that fits in `most_bytes`. The text ends at a NUL or after
// `size` bytes, whichever comes first: pass SIZE_MAX for a plain string.
char *utf8_clip(const char *text, size_t size, size_t most_bytes);
