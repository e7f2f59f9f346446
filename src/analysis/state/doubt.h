// What fitting the model to the samples leaves unsure about one culprit.
#pragma once

#include "model/cause.h"
#include "profile/ids.h"

#include <stdbool.h>

// All zero is no doubt.
typedef struct {
    bool misfits;   // no corrections make the model predict its function's samples
    float slowness; // its loop's real time over the corrected model's; 0 if that is not known
    // Other corrections fit about as well, and give most of its blame to `rival`.
    bool has_rival;
    SiteId rival;
    Cause rival_cause;
    // Without its stall, `next_limit` would set nearly the same pace.
    bool hides_other_work;
    SiteId next_limit;
} FitDoubt;
