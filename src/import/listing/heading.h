// What the lines around a listing's rows say: the event, the function, the number of samples.
#pragma once

#include <glib.h>
#include <stdbool.h>

// A fact is NULL if the line does not give it.
typedef enum {
    FACT_EVENTS,       // of all the columns: "cycles:pp", or "anon group { cycles, faults }"
    FACT_COLUMN_EVENT, // of the next column
    FACT_SAMPLES,      // in the function that follows
    FACT_OBJECT,
    FACT_FUNCTION,
    FACT_START,  // the function's address; the rows that follow begin there
    FACT_WHOLE,  // its presence: the rows begin at the function's start, whose address is not given
    FACT_TOTAL,  // its presence: the figures are periods, not counts
    FACT_GLOBAL, // its presence: percentages are of the whole profile
    FACT_CUMULATIVE, // its presence: the second column counts callees too
    FACT_FILE,
    FACT_LINE,
    FACT_COUNT,
} Fact;

typedef struct {
    const char *facts[FACT_COUNT];
} Heading;

typedef struct HeadingReader HeadingReader;

// The facts' text goes into `strings`.
HeadingReader *heading_reader_new(GStringChunk *strings);
void heading_reader_free(HeadingReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeadingReader, heading_reader_free)

// Returns false if the line is no heading.
bool heading_read(const HeadingReader *reader, const char *line, Heading *heading);
// The file and line that an instruction's comment gives.
Heading heading_of_comment(const HeadingReader *reader, const char *comment);

// The names in a FACT_EVENTS.
GStrv heading_split_events(const char *events);
