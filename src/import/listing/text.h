// Undoes what terminals, mail and web pages do to a listing, leaving plain lines.
#pragma once

#include "profile/profile.h"

typedef struct {
    char *text;
    uint32_t number;   // in the input, from 1
    bool is_table_row; // it was rewritten from the cells under a table's header
} Line;

typedef struct {
    GArray *lines;         // Line
    GStringChunk *strings; // owns the text of lines and of anything read from them
} ListingText;

// The input as valid UTF-8, with no colour codes or HTML entities, and \n for every line end.
char *text_decode(const char *bytes, size_t size, const char *encoding, Profile *profile,
                  GError **error);

// Takes off mail quoting. Fails past the limits on lines.
ListingText *text_split(const char *decoded, GError **error);
void text_free(ListingText *text);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ListingText, text_free)

// Appends a copy, or fails past a limit.
bool text_add_line(ListingText *text, const char *start, size_t length, uint32_t number,
                   GError **error);

static inline bool text_is_blank(const char *line)
{
    return !line[strspn(line, " \t")];
}

static inline Line *text_line(const ListingText *text, size_t index)
{
    return &g_array_index(text->lines, Line, index);
}
