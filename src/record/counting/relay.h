// A thread that passes bytes from one descriptor to another as they come, and may keep a copy.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct Relay Relay;

// Takes over `from` and `to`, which is a pipe of ours or -1 to discard. `copy` is a file or -1.
Relay *relay_start(int from, int to, int copy, size_t most_copied);
// Ends and frees it. Returns whether the copy has all that was read.
bool relay_stop(Relay *relay);
