// Carries a Report's blame back to the samples, so that it can be split by thread and call stack.
//
// The samples that landed on one instruction are all divided among its culprits alike.
#pragma once

#include "report/report.h"

typedef struct {
    const Tally *tally;
    SiteId culprit; // NO_ID for the part that is unattributed
    Cause cause;
    double share;
} Portion;

// Portion, in the order of the Report's tallies. Their shares add up to 1.
GArray *portions_of(const Report *report);

// Its culprit, or where it landed if it has none.
static inline SiteId portion_site(const Portion *portion)
{
    return portion->culprit == NO_ID ? portion->tally->sample.site : portion->culprit;
}
