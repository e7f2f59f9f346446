// The data that an instruction accesses, in the words that every format uses. The caller frees
// each result.
#pragma once

#include "view/view.h"

// Its name or else its shape, in full; NULL if it accesses no memory.
char *view_data_label(const Report *report, SiteId site);
// The same for people to read, with a long type name shortened. NULL also where nothing is known
// but that the data is on the stack, or somewhere.
char *view_data_title(const Report *report, SiteId site);
// "8 bytes at offset 192", or NULL if the site has no name.
char *view_data_detail(const Report *report, SiteId site);

// Place: the lines of own code that allocate the struct that the site accesses, or one that holds
// it. They go by the type, so another of them may have allocated this object.
GArray *view_data_allocations(const View *view, SiteId site);
// The same as a sentence, if the data has a part in the finding's cost; or NULL.
char *view_allocation_words(const View *view, const Finding *finding);

// "cache miss on customer.discount": `what`, and the data if that has a part in the finding's cost.
char *view_title_with_data(const Report *report, const Finding *finding, const char *what);
// The same with the finding's own pattern or cause.
char *view_finding_title(const Report *report, const Finding *finding);
