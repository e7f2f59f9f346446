// Reads a few trace windows again, once the findings say which instructions matter.
//
// Windows are unpacked on demand and only up to a limit, so the cost does not grow with the run.
#pragma once

#include "model/insn_table.h"
#include "profile/trace.h"

// One executed instruction, and where its address came from.
typedef struct {
    SiteId site;
    const Insn *insn;
    uint64_t runtime_addr; // of its first access, or 0
    // The earlier step that loaded a value from which the address was computed, or NO_ID. Of
    // several, it is the one with the longest chain of loads behind it. Stack slots are seen
    // through.
    uint32_t source;
    bool is_pointer; // the computation only scaled, masked or offset that value
    uint32_t depth;  // the length of that chain
} TracedStep;

typedef struct Traces Traces;

Traces *traces_new(InsnTable *insns);
void traces_free(Traces *traces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Traces, traces_free)

// NULL if the window has no trace, or the limit is reached.
const Trace *traces_of_window(Traces *traces, guint index);
// One in which the site runs often, or NULL.
const Trace *traces_running(Traces *traces, SiteId site);
// TracedStep: some thousands from that trace, starting at the site. It is empty if there is no such
// trace, and lasts until a call for another site.
const GArray *traces_steps_from(Traces *traces, SiteId site);

static inline const TracedStep *traced_step(const GArray *steps, uint32_t index)
{
    return &g_array_index(steps, TracedStep, index);
}
