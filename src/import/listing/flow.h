// Works out which row of a listing follows which, and where its jumps go.
#pragma once

#include "import/listing/section.h"

// Sets `next` and `target` of the sections' ListingRows, which must be in the Profile.
void flow_link_sections(Profile *profile, const GArray *sections);
