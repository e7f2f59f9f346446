// Turns shares into the whole numbers that other tools' formats hold.
#pragma once

#include "report/report.h"

// Carries each rounding error on to the next share, so that the parts add up to the total.
typedef struct {
    double total, owed;
} WholeCost;

// In the event's own unit, or in millionths for a listing.
WholeCost cost_of_weight(const Report *report);
// "nanoseconds", "count" or "millionths"
const char *cost_unit(const Report *report);
uint64_t cost_take(WholeCost *cost, double share);
