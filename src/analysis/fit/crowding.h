// Finds the accesses that are slow only because of the misses of another in the same function.
//
// A chase through a small table can be the critical path, and yet run at the speed that a stream of
// misses beside it allows. Removing the stream then saves more than removing the chase.
#pragma once

#include "analysis/fit/scope.h"
#include "analysis/state/crowding.h"
#include "model/footprint.h"

// `corrections` are the fitted ones. `by_site` has an entry for each site.
// The scope is taken as of its last scope_misfit().
void crowding_find(const Scope *scope, const Footprints *footprints, Crowding *by_site);
