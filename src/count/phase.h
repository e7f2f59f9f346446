// Finds where main() and exit() begin, with no need for symbols: the entry point passes main() to
// its first call, and the code that main() returns to calls exit(). In a program that starts
// otherwise, start-up ends just after the entry point and no exit is told apart.
#pragma once

#include "count/space.h"

#include <sys/user.h>

// For a space that an exec has just begun.
void phase_begin(CountSpace *space);
// Whether the phase ends with a thread's arrival at the address.
bool phase_ends_at(const CountSpace *space, uint64_t runtime_addr);
// Harvests the phase that has ended. `regs` are that thread's.
void phase_advance(CountSpace *space, const struct user_regs_struct *regs);
