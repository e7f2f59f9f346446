// What the addresses in trace windows show about data that has no type.
#pragma once

#include "analysis/state/analysis.h"

typedef struct Addresses Addresses;

Addresses *addresses_new(uint32_t site_count);
void addresses_free(Addresses *addresses);

void addresses_add_window(Addresses *addresses, const Window *window, const Trace *trace);
// What the site accesses, as far as its code and its addresses tell.
DataShape addresses_shape(const Analysis *analysis, SiteId site);
