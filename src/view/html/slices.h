// Splits the blame of a list's entries by cause and thread, and finds where each entry's time is.
#pragma once

#include "view/html/html.h"

typedef struct Slices Slices;

Slices *slices_new(HtmlData *data);
void slices_free(Slices *slices);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slices, slices_free)

// Part of the blame of the entry that has this key. In a run that was only counted, the portion is
// an instruction's part of all that ran, and has no tally.
void slices_add(Slices *slices, uint64_t key, const Portion *portion);
// Adds "slices" to an entry, and "site": its most blamed one, or `fallback` if it has no blame.
void slices_put(Slices *slices, uint64_t key, SiteId fallback, json_object *entry);
