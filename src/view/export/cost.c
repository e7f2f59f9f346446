#include "view/export/cost.h"

#include "report/weight.h"

#include <math.h>

#define LARGEST_TOTAL 0x1p62 // readers hold costs in signed 64 bits

WholeCost cost_of_weight(const Report *report)
{
    return (WholeCost){ .total = weight_unit(report) == WEIGHT_RELATIVE ? 1e6 : report->weight };
}

const char *cost_unit(const Report *report)
{
    static const char *const names[] = {
        [WEIGHT_NS] = "nanoseconds",
        [WEIGHT_EVENTS] = "count",
        [WEIGHT_RELATIVE] = "millionths",
    };

    return names[weight_unit(report)];
}

uint64_t cost_take(WholeCost *cost, double share)
{
    double exact = share * fmin(cost->total, LARGEST_TOTAL) + cost->owed;
    double whole = share > 0 ? fmax(round(exact), 0) : 0;

    cost->owed = exact - whole;
    return (uint64_t)whole;
}
