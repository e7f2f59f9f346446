// What the addresses in trace windows show about data that has no type.
#pragma once

#include "analysis/data/objects.h"

typedef struct Addresses Addresses;

Addresses *addresses_new(const Report *report, InsnTable *insns);
void addresses_free(Addresses *addresses);

void addresses_add_window(Addresses *addresses, const Window *window, const Trace *trace);
const Objects *addresses_objects(const Addresses *addresses);
// What the site accesses, as far as its code and its addresses tell.
DataShape addresses_shape(const Analysis *analysis, SiteId site);
