// Turns the text of an annotated listing into a Profile with one OBJECT_LISTING object.
//
// The text is untrusted. A row that has samples is kept, or named in a warning. Sites come out in
// address order where the listing has addresses, else in the order printed.
#pragma once

#include "profile/profile.h"

#define LISTING_MAX_BYTES (64u << 20)
#define LISTING_MAX_LINE_BYTES (64u << 10)
#define LISTING_MAX_LINES 1000000u

// `encoding` is a name that iconv knows, or NULL for UTF-8. Fails if the text is past a limit, or
// has no instructions or no samples. To have a longer input refused, pass LISTING_MAX_BYTES + 1
// bytes of it.
Profile *listing_read(const char *bytes, size_t size, const char *encoding, GError **error);
