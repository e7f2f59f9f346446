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
    GArray *sites;  // SiteId, in one object. The first stands for the group
    bool is_line;   // they are all of its line, and not the stalling instructions of a loop
    GArray *leads;  // SiteId: the copies of the hotspot's culprit, or the site of its line
    unsigned reach; // how many loops out from each lead's innermost one they lie
    double blame;
} Group;

// NULL if a fix would change no more than the hotspot's culprit.
Group *group_of_hotspot(const Report *report, const Loops *loops, const Hotspot *hotspot);
// The loop around a lead that holds its part of the group; NO_ID for its function.
LoopId group_loop_around(const Group *group, const Loops *loops, SiteId site);
void group_free(Group *group);
