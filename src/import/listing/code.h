// Adds a listing's instructions to a Profile, with their functions and source lines.
#pragma once

#include "import/listing/section.h"

// Sets each entry's `site`. Sections that show the same code, as perf prints one for each event,
// share their sites.
void code_add_sections(Profile *profile, const GArray *sections, unsigned bits);
