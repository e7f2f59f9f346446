// Finds the instructions around a known one. x86 cannot be decoded backwards, and data may lie
// among the code, so a run of instructions is believed only if it leads to the known one.
#pragma once

#include "capture/module.h"

// Adds the sites of the function that holds the site, or those near it if that is huge or unknown.
// Returns their ids.
GArray *sweep_function(Module *module, SiteId id);

typedef bool SweepWanted(const Insn *insn);

// The instruction that ends at the address if it is a wanted one, or NO_ID.
SiteId sweep_before(Module *module, uint64_t elf_addr, SweepWanted *wanted);
