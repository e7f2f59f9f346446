// Sorts a section's figures into columns, where tools leave a blank for zero.
#pragma once

#include "import/listing/section.h"

typedef struct {
    double *values;    // one for each entry
    double sum, least; // the least above zero
    guint peak;        // the entry with the most
    FigureKind kind;   // never FIGURE_AMBIGUOUS
    bool is_percent;   // its figures have the sign, or are fractions before a bar, as perf's are
} FigureColumn;

// FigureColumn, from left to right.
GArray *columns_of(const Section *section);

// Whole numbers before the text are source lines if the samples come after it. This takes them out
// of the figures of the section's rows, and of the Rows that stand among those.
void columns_take_line_numbers(const Section *section, GArray *other_rows);
