// Turns a listing's figures into events and tallies.
#pragma once

#include "import/listing/section.h"

// The entries must have their sites. Adds nothing if no figure is above zero. Warns if the
// figures do not add up to 100%, or to the count in their heading.
void samples_add_sections(Profile *profile, const GArray *sections);
