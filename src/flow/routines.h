// A Profile's sites, grouped by function and put in address order.
#pragma once

#include "profile/profile.h"

// One function's sites, or all those of an object that are in no known function.
typedef struct {
    const SiteId *sites;
    uint32_t count; // never 0
} Routine;

typedef struct {
    GArray *all;          // Routine
    uint32_t *of_site;    // the index of each site's routine
    uint32_t *position;   // of each site within its routine
    SiteId *sorted_sites; // what the routines point into
} Routines;

Routines *routines_new(const Profile *profile);
void routines_free(Routines *routines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Routines, routines_free)

static inline const Routine *routines_get(const Routines *routines, uint32_t index)
{
    return &g_array_index(routines->all, Routine, index);
}
