// Finds the loops in a Profile's code.
//
// A loop is a set of one function's instructions that can all reach one another; with the jumps
// back to its entries taken out, the sets that remain are the loops nested in it. An indirect jump
// is taken to reach all code of its function that nothing else reaches, as a switch does. Only
// the sites that the Profile holds are seen, and nesting past LOOPS_MAX_DEPTH is not split further.
#pragma once

#include "flow/routines.h"

#define LOOPS_MAX_DEPTH 16

typedef uint32_t LoopId;

typedef struct {
    SiteId header;      // where it is entered; the lowest, if there are several such places
    SiteId first, last; // by address. `last` is usually the jump back, on the line of the `for`
    LoopId parent;      // an earlier loop, or NO_ID
    uint32_t depth;     // 1 for an outermost loop
    uint32_t size;      // instructions, with those of nested loops
} Loop;

typedef struct {
    GArray *all;     // Loop
    LoopId *of_site; // the innermost loop that holds each site, or NO_ID
} Loops;

Loops *loops_find(const Profile *profile, const Routines *routines);
void loops_free(Loops *loops);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loops, loops_free)

// Whether the site is in that loop, or in one nested in it.
bool loops_hold(const Loops *loops, LoopId loop, SiteId site);

static inline const Loop *loops_get(const Loops *loops, LoopId id)
{
    return &g_array_index(loops->all, Loop, id);
}
