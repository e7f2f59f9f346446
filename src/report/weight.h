// What the weight of a Report's samples measures.
#pragma once

#include "report/report.h"

typedef enum {
    WEIGHT_NS,       // of CPU time
    WEIGHT_EVENTS,   // cycles, misses and the like
    WEIGHT_RELATIVE, // a listing's figures or perf mem's latencies, which mean something only as
                     // shares
} WeightUnit;

WeightUnit weight_unit(const Report *report);
