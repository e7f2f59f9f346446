// Names the mechanism behind a finding or a hotspot (report/pattern.h), and advises its usual fix.
//
// A wrong pattern is worse than none, so each detector asks for evidence of the mechanism itself,
// and not just for a cause that fits it.
#pragma once

#include "analysis/state/analysis.h"

typedef struct Patterns Patterns;

// Sets the findings' patterns, puts the evidence at the start of their explanations, and gives all
// findings advice that suits their language. It also warns of JIT code that has no names.
Patterns *patterns_find(const Analysis *analysis);
// Does the same for the hotspots, once they have been described.
void patterns_mark_hotspots(const Patterns *patterns, Report *report);
void patterns_free(Patterns *patterns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patterns, patterns_free)
