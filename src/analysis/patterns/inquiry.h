// One finding, while the detectors look for a pattern in it.
#pragma once

#include "analysis/patterns/traces.h"
#include "analysis/state/analysis.h"

#define INQUIRY_MOST_STEPS 32 // of a chain, or of one iteration of a short loop

typedef struct {
    const Analysis *analysis;
    const Profile *profile;
    Traces *traces;
    Finding *finding;
    SiteId site; // the most blamed copy
    const Insn *insn;
    const SiteFacts *facts; // NULL if no window ran it
    Pattern purpose;        // as purpose.h finds it
    char *evidence;         // whole sentences, once a detector has found its pattern
} Inquiry;

typedef struct {
    SiteId sites[INQUIRY_MOST_STEPS];
    size_t count;
} SiteList;

// Sets the evidence, and returns true.
bool inquiry_conclude(Inquiry *inquiry, const char *format, ...) G_GNUC_PRINTF(2, 3);
InsnText inquiry_text(const Inquiry *inquiry, SiteId site);
// The blame on one instruction.
double inquiry_share(const Inquiry *inquiry, SiteId site);
// The culprit, the instruction that it waits for in the model, the one that this waits for, and so
// on. It is empty unless the last of them waits for the culprit.
SiteList inquiry_chain(const Inquiry *inquiry);
// The culprit's traced steps; empty if there are none.
const GArray *inquiry_steps(const Inquiry *inquiry);

static inline const Insn *inquiry_insn(const Inquiry *inquiry, SiteId site)
{
    return insn_table_get(inquiry->analysis->insns, site);
}

static inline bool inquiry_is_stub(const Insn *insn)
{
    return insn->flow == FLOW_JUMP && insn_is_pc_relative(insn);
}

// A call, a return, a stub, or the saving and restoring of a register.
static inline bool inquiry_is_call_overhead(const Insn *insn)
{
    return insn->stack_change || inquiry_is_stub(insn);
}

// Returns whether the finding has the pattern. patterns.c says for which causes each is asked.
typedef bool Detect(Inquiry *inquiry);

Detect detect_sparse_struct, detect_set_conflict, detect_false_sharing;
Detect detect_pointer_chase, detect_repeated_counter, detect_false_dependency;
Detect detect_alias_reload, detect_store_bypass_off, detect_spin_wait;
Detect detect_vm_exit, detect_small_call, detect_small_io, detect_clock_read,
    detect_lock_contention, detect_allocation, detect_tls_lookup;
