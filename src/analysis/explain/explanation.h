// One finding's explanation while it is being written.
#pragma once

#include "analysis/state/analysis.h"

typedef struct {
    const Analysis *analysis;
    const Machine *machine;
    Finding *finding;
    SiteId site; // the most blamed copy
    const Insn *insn;
    const SiteFacts *facts; // NULL if no window ran it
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

// Each of these tells one cause's explanation from the facts of a trace.
void explain_cache_miss(Explanation *explanation);
void explain_tlb_miss(Explanation *explanation);
void explain_contention(Explanation *explanation);
void explain_store_forward(Explanation *explanation);
void explain_split_access(Explanation *explanation);
void explain_atomic(Explanation *explanation);
void explain_branch_miss(Explanation *explanation);
void explain_latency(Explanation *explanation);
void explain_throughput(Explanation *explanation);
void explain_divide(Explanation *explanation);
void explain_denormal(Explanation *explanation);
void explain_microcode(Explanation *explanation);
void explain_frontend(Explanation *explanation);
// These two need no trace.
void explain_page_fault(Explanation *explanation);
void explain_syscall(Explanation *explanation);
