// For library code, which of the program's calls led to it. The samples' stacks say so where there
// are any; otherwise each window's stack does, carried forward through its calls and returns.
#pragma once

#include "model/insn_table.h"
#include "profile/trace.h"
#include "report/report.h"

typedef struct Callers Callers;

Callers *callers_new(InsnTable *insns);
void callers_free(Callers *callers);

// `tallies` holds const Tally *.
void callers_add_samples(Callers *callers, const GPtrArray *tallies);
void callers_add_window(Callers *callers, const Window *window, const Trace *trace, double weight);

// Adds SiteShare entries, largest first, for the function that holds `site`.
void callers_find(Callers *callers, SiteId site, GArray *shares);
