// An access whose data would fit a cache, but that waits longer because of another's misses.
#pragma once

#include "profile/ids.h"

// All zero is an access that answers for its own wait.
typedef struct {
    SiteId by;  // evicts its lines, and holds the miss buffers that it needs
    float part; // of its blame for misses, that goes to `by`
} Crowding;
