// Separates rows that a mail client or a web page has joined into a paragraph.
#pragma once

#include "import/listing/row.h"

// Each row keeps the number of the line that it starts on. Fails past the limit on lines.
bool paragraphs_split(ListingText *text, Assembler *assembler, GError **error);

// Reads the row at `*index`. If a mailer broke it over two lines, `*index` moves to the second.
Row paragraphs_read_row(ListingText *text, guint *index, Assembler *assembler);
