// Where a sandbox lies and who it runs as, both of which depend on its target.
#pragma once

#include "base/maps.h"

typedef struct {
    uint64_t base_addr;
    uint32_t uid, gid;
} Placement;

// The thread's user, and an address far from all its mappings.
bool placement_choose(pid_t tid, const Maps *maps, Placement *placement, GError **error);
// Whether a sandbox that is there already will do in place of one at `wanted`.
bool placement_suits(const Placement *present, const Placement *wanted, const Maps *maps);
// Whether the thread still has its user and group.
bool placement_has_user_of(const Placement *placement, pid_t tid);
