// Names an instruction that has no type of its own, from those that touch the same objects.
//
// A typed access shows where an object of that type starts. If nearly all the accesses of another
// instruction fall at one offset of such objects, and none in any other, it accesses that field.
#pragma once

#include "analysis/state/analysis.h"

typedef struct Objects Objects;

// `names` must hold what the debug information says before the first window is added.
Objects *objects_new(InsnTable *insns, const DataNames *names);
void objects_free(Objects *objects);

// Looks at the first `step_count` steps.
void objects_add_window(Objects *objects, const Trace *trace, guint step_count);
// Returns false if the site's accesses do not agree on one place.
bool objects_find_place(const Objects *objects, SiteId site, TypeId *type, uint64_t *offset);
