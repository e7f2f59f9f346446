// A listing as printed: its instructions, in sections that each have their own heading.
#pragma once

#include "import/listing/row.h"

typedef struct {
    Row row;
    bool after_gap;
    const char *file;   // or NULL
    SiteId site;        // once it is in the Profile
    const char *source; // the text of row.source_line, or NULL
} ListingEntry;

typedef struct {
    const char *function, *object; // or NULL
    const char *events;            // as for heading_split_events(), or NULL
    const char *start;             // its function's address in hex, if it begins there
    uint64_t samples;              // of its first event, or 0 if the heading does not say
    unsigned part;       // equal for the sections under one heading, which share its samples
    bool has_periods;    // whole figures are not counts of samples
    bool has_cumulative; // only the first column is a row's own
    bool is_whole;      // its heading is one that stands right above a function's first instruction
    bool is_table;      // its rows stood under a table's header
    bool is_global;     // percentages are not of this section alone
    bool has_addresses; // for every entry; else any address is only a label
    GArray *entries;    // Entry; never empty
} Section;

// Rows that have samples and could not be read as instructions.
typedef struct {
    uint32_t count;
    uint32_t first_line;
    const char *first_text;
} LostRows;

void lost_rows_add(LostRows *lost, const Row *row);

// Returns the Sections. `events` is what a table's header said, or NULL.
GArray *sections_read(ListingText *text, Assembler *assembler, const char *events, LostRows *lost);

static inline ListingEntry *section_entry(const Section *section, size_t index)
{
    return &g_array_index(section->entries, ListingEntry, index);
}
