// Adds up blame for many hotspots or findings at once, by some id within each.
#pragma once

#include "report/own_code.h"

// The blame that one owner has through one instruction, line or function.
typedef struct {
    uint32_t owner;  // the index of a hotspot or a finding
    CodeLevel level; // that of the first amount added
    double share;
} Subtotal;

typedef struct {
    GArray *all;        // Subtotal, in the order first met
    GHashTable *of_key; // index + 1
} Subtotals;

Subtotals subtotals_new(void);
// Adds to the row that has the amount's owner and this id.
void subtotals_add(Subtotals *subtotals, uint32_t id, Subtotal amount);
// Ends the adding, and hands over the Subtotal rows, largest first.
GArray *subtotals_finish(Subtotals *subtotals);
