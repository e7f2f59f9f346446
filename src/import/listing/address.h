// Decides what only a whole section can show about its rows' addresses.
#pragma once

#include "import/listing/section.h"

// Sets `has_addresses`, and if so puts the entries in address order, without repeats. perf's TUI
// prints only the addresses of jump targets.
void addresses_settle(Section *section);
