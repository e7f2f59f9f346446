// Recognises text that has code or figures in it and is no annotated x86 listing, so that it is
// not misread as one, and so that the refusal can say what to supply instead.
#pragma once

#include "import/listing/section.h"

// Blanks the tables of static analysers such as llvm-mca, whose figures are estimates, and warns.
void foreign_drop_estimates(ListingText *text, Profile *profile);

// Whether the section's figures could be samples. Line numbers could not, and neither could a
// table of several columns that nothing labels.
bool foreign_may_be_profile(const Section *section);

// What `text` is and what to supply in its place, as a static clause; NULL if it is nothing known.
const char *foreign_refusal(const char *text);
