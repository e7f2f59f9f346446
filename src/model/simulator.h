// Decides what each step of a window met, by running it through the caches and the predictor.
#pragma once

#include "model/facts.h"
#include "model/footprint.h"
#include "model/insn_table.h"
#include "model/outcome.h"

typedef struct Simulator Simulator;

// The footprints must hold all the windows already. The simulator adds to `facts`.
Simulator *simulator_new(InsnTable *insns, const Footprints *footprints, Facts *facts);
void simulator_free(Simulator *simulator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simulator, simulator_free)

// `outcomes` has a zeroed entry for each step. Afterwards all the trace's sites are decoded.
void simulator_run(Simulator *simulator, const Window *window, const Trace *trace,
                   Outcome *outcomes);
