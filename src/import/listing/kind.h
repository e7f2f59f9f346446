// Tells instructions from the source and prose around them.
#pragma once

#include "import/listing/section.h"

// From the row alone; `line` is all of its text.
RowKind kind_of_row(const Row *row, const char *line);

// Removes lines of source that read as instructions, as all do in an assembly file. Without
// addresses, only their indentation shows them.
void kind_drop_indented_source(Section *section);
