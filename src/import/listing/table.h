// Rewrites the rows of CSV files and other tables in the shape that row_read() takes.
#pragma once

#include "import/listing/text.h"
#include "profile/profile.h"

// Where a header names the columns, only one column of figures is kept. Returns the event
// that it names, or NULL, and warns if headers disagree.
const char *tables_flatten(ListingText *text, Profile *profile);
