// Sorts decoded instructions into the kinds of work that the timing model knows.
#pragma once

#include "arch/insn.h"

#include <Zydis/Zydis.h>

// Sets `op`, `meaning` and `slow_cycles`. The other facts of `insn` must be filled in already.
void classify(const ZydisDecodedInstruction *decoded, Insn *insn);
