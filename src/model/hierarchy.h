// The data caches and TLBs: where each access of a window finds its line and its translation.
#pragma once

#include "model/facts.h"
#include "model/footprint.h"

// Memory is this much slower than the probes found it when other cores keep it busy.
#define BUSY_MEMORY 1.5

typedef struct Hierarchy Hierarchy;

Hierarchy *hierarchy_new(const Profile *profile, const Footprints *footprints);
void hierarchy_free(Hierarchy *hierarchy);

// Forgets the previous window's lines.
void hierarchy_start(Hierarchy *hierarchy, SpaceId space);
// `sweeps` says that the site is going through its memory in order. `guessed` is set unless
// the window itself has put the line in the first two levels.
Level hierarchy_find_line(Hierarchy *hierarchy, SiteId site, uint64_t runtime_addr, bool sweeps,
                          bool *guessed);
// Returns the cycles that translation adds, and sets `walked` if both TLBs missed.
double hierarchy_translate(Hierarchy *hierarchy, SiteId site, uint64_t runtime_addr, bool sweeps,
                           bool *walked);

// The smallest level that holds so many bytes.
Level level_holding(const Machine *machine, double bytes);
double level_cycles(const Machine *machine, Level level);
