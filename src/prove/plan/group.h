// The instructions that a real fix of a hotspot would change together.
//
// Whoever prefetches for one load of a loop, or takes a branch out of it, does the same for its
// neighbours. Any other hotspot is mended by doing less work on its line.
#pragma once

#include "flow/loops.h"
#include "report/hotspot.h"

#define CAUSE_BIT(cause) (1u << CAUSE_##cause)
#define MISS_CAUSES (CAUSE_BIT(CACHE_MISS) | CAUSE_BIT(TLB_MISS))

typedef struct {
    const Hotspot *hotspot;
    GArray *sites; // SiteId, in one object. The first stands for the group
    bool is_line;  // they are all of its line, and not the stalling instructions of a loop
    LoopId loop;   // that holds them, or NO_ID for a function
    double blame;
} Group;

// NULL if a fix would change no more than the hotspot's culprit.
Group *group_of_hotspot(const Report *report, const Loops *loops, const Hotspot *hotspot);
void group_free(Group *group);
