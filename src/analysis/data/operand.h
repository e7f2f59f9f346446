// Puts a place in a type into the words of the source.
#pragma once

#include "report/data.h"

// `known` gives the root, the probe, and what else is known of the site. Returns false, and leaves
// the site unnamed, if there is no such place.
bool operand_name(const TypeTable *table, DataNames *names, SiteId site, DataName known);
