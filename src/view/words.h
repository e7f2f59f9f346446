// Wording that several formats share.
#pragma once

#include "base/units.h"
#include "view/view.h"

// "traced", or "traced, unsure" where the confidence is low.
const char *words_evidence(Evidence evidence, Confidence confidence);
const char *words_role_id(Role role); // "chain-link": it appears in JSON and never changes
const char *words_role(Role role);    // "a link of the same chain"

// Three digits of a large number: "1.25 G".
Quantity words_figure(double number);
// "s" unless there is one.
const char *words_plural(uint64_t count);

// "lookup", or else what kind of input it is.
const char *words_title(const Profile *profile);
// "2.41 s on the CPU, 9,640 samples (cpu-clock), 48 trace windows". The caller frees it.
char *words_summary(const Report *report);
// A sentence on how long the trace windows stopped the program, or NULL. The caller frees it.
char *words_pauses(const Profile *profile);
// Advice for a profile that is largely of stripped code, or NULL. The caller frees it.
char *words_unnamed(const Report *report);
// "1,000 iterations of 5.2 ns (19 cycles)", or NULL if none was counted. The caller frees it.
char *words_iterations(const Report *report, LoopId id);
