// One finding's explanation while it is being written.
//
// Each cause has one explainer. It says what the trace windows showed if the finding is traced, and
// otherwise what can be read from the code.
#pragma once

#include "analysis/state/analysis.h"

typedef struct {
    const Analysis *analysis;
    const Machine *machine;
    Finding *finding;
    SiteId site; // the most blamed copy
    const Insn *insn;
    // An explainer gets exactly one of these two, unless its cause lies in the kernel.
    const SiteFacts *facts; // for a traced finding
    const BlameNote *note;  // for an inferred one
    GString *text;
    const char *advice; // starts as the cause's general advice
} Explanation;

// Adds a sentence.
void explanation_say(Explanation *explanation, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Returns false, and does nothing, for NO_ID, the culprit itself or a site that is there already.
bool explanation_relate(Explanation *explanation, SiteId site, Role role);
// Relates what the culprit waits for. Returns the chain's length if it comes back round, else 0.
unsigned explanation_relate_chain(Explanation *explanation);

static inline double explanation_rate(uint64_t count, uint64_t total)
{
    return total ? (double)count / (double)total : 0;
}

typedef void Explain(Explanation *explanation);

// For an inferred finding: why the culprit is suspected, then what `explain_cause` says (it may be
// NULL), then what else it could be and how to find out.
void explain_clue(Explanation *explanation, Explain *explain_cause);

Explain explain_cache_miss, explain_tlb_miss, explain_contention, explain_store_forward,
    explain_split_access, explain_atomic;
Explain explain_branch_miss, explain_latency, explain_throughput, explain_divide, explain_denormal,
    explain_microcode, explain_frontend;
Explain explain_page_fault, explain_syscall;
