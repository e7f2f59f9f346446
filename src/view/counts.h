// What the formats say about a counted run. Unless it says otherwise, a function here does nothing
// for a report without counts.
#pragma once

#include "base/units.h"
#include "report/counted.h"
#include "view/view.h"

// "It ran 20,000,000 times, at 5.2 ns (19 cycles) each.", or NULL. The caller frees it.
char *counts_describe_finding(const Report *report, const Finding *finding);

// "5.2 ns (19 cycles) each, 12 page faults". The same.
char *counts_describe_site(const Report *report, const Blamed *blamed);

// What makes code hot: its blame or, with counts alone, its share of the instructions executed.
double counts_heat(const Report *report, double share, const Work *work);
double counts_site_heat(const Report *report, const Blamed *blamed);

// "rest of the program", or a loop's place. The caller frees it.
char *counts_ledger_label(const View *view, const LedgerRow *row);
// "stack", "table" or "heap". The caller frees it.
char *counts_touched_label(const Touched *touched);

// A time or a ratio, with as many decimals as its size deserves.
Quantity counts_figure(double number);
// "5.2 ns (19 cycles)", or empty if unknown.
typedef struct {
    char text[64];
} TimeText;
TimeText counts_time(const Counted *counted, double share, uint64_t executions);
