// Blame from samples and code alone, for the addresses that no window ran.
#pragma once

#include "analysis/state/attribution.h"
#include "model/insn_table.h"

typedef struct {
    InsnTable *insns; // and through it the Profile
    EventKind event;
    const double *raw_shares; // by site: all the chosen skidded and exact samples, traced or not
    uint64_t sample_count;    // that those shares are fractions of; 0 if unknown
    const GArray *landings;   // Landing: those to explain, skidded or exact, all with code
    bool may_be_exact;        // the samples, although nothing says so
} InferInput;

// Adds flows with EVIDENCE_INFERRED, and notes on their culprits. What it does not give to anyone
// stays unattributed; it never gives out more than a landing holds.
void infer_blame(const InferInput *input, Attribution *attribution);
