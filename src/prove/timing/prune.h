// Takes a source line's work out of a linear trace, which still ends in the same state but for the
// flags.
//
// The line's results are known from the run that was stepped, so other instructions get them as
// constants. Of the line there remain only the stores that are read later or are the last to their
// address, and the instructions whose flags or vector registers are needed.
#pragma once

#include "arch/x86/variant/linear.h"
#include "prove/replay/loaded.h"

typedef struct {
    Scope *sites;
    uint64_t bias;
    bool with_callees; // else only the calls and their returns go, as if inlined
} LineWork;

// `steps` holds the LinearStep of the program's own instructions, and `states` the StubRegisters
// before each and after the last. The result holds LinearStep.
GArray *prune_steps(const GArray *steps, const GArray *states, const LineWork *work);
