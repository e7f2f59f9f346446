#include "base/utf8.h"

#include <glib.h>
#include <string.h>

char *utf8_clip(const char *text, size_t size, size_t most_bytes)
{
    size_t length = strnlen(text, MIN(size, most_bytes + 1));

    if (length > most_bytes)
        length = (size_t)((g_utf8_find_prev_char(text, text + length) ?: text) - text);
    return g_strndup(text, length);
}
