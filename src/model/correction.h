// How an instruction differs from what the model assumed of it, according to better evidence: the
// samples (analysis/fit), or a timing of the instruction on the host.
#pragma once

#include "model/insn_table.h"
#include "model/outcome.h"
#include "profile/trace.h"

// All zero changes nothing.
typedef struct {
    float miss_doublings; // of the wait for a line whose place was a guess; may be negative
    // Stretches of the trace draw their own doublings, up to this far from those. Where two paths
    // are nearly as long, both then get blame, each for the samples that it would explain.
    float miss_spread;
    float dropped_mispredicts; // the share of its mispredictions that do not happen
    float added_mispredicts;   // the share of its other executions that are mispredicted
    float extra_flush_cycles;  // for each misprediction
    float extra_latency;       // in cycles
    float microcode_cycles;    // for which it keeps younger instructions from being dispatched
    bool removed; // to ask what a fix would save: it hits, is predicted, and costs what an add does
} Correction;

// Marks the instructions that the host ran far more slowly than the model's table says.
void corrections_from_timings(InsnTable *insns, Correction *by_site);

// `by_site` has an entry for each site. With one `seed`, the same steps always get the same
// outcomes.
void corrections_apply(const Correction *by_site, const Machine *machine, uint32_t seed,
                       const Step *steps, Outcome *outcomes, uint32_t step_count);
