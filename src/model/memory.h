// Works out what each access of a trace met: misses, prefetching, splits, earlier stores and other
// threads.
#pragma once

#include "model/facts.h"
#include "model/footprint.h"
#include "model/insn_table.h"
#include "model/outcome.h"

typedef struct Memory Memory;

Memory *memory_new(InsnTable *insns, const Footprints *footprints, Facts *facts);
void memory_free(Memory *memory);

// Adds to `outcomes`, which has an entry for each step, and to the facts.
void memory_simulate(Memory *memory, const Window *window, const Trace *trace, Outcome *outcomes);
