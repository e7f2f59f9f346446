// Tells instructions from the source and prose around them.
#pragma once

#include "import/listing/section.h"

// From the row alone; `line` is all of its text.
RowKind kind_of_row(const Row *row, const char *line);

// Moves rows that only looked like instructions, such as a sentence with a percentage in it, to
// `strays`. A doubtful row stays if it is laid out as the section's undoubted instructions are.
void kind_drop_prose(Section *section, GArray *strays);

// Removes lines of source that read as instructions, as all do in an assembly file. Without
// addresses, only their indentation shows them.
void kind_drop_indented_source(Section *section);
