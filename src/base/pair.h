// Two 32-bit ids as the key of a GHashTable, which needs pair_hash() and no function for equality.
#pragma once

#include <glib.h>
#include <stdint.h>

static inline gpointer pair_key(uint32_t first, uint32_t second)
{
    return GSIZE_TO_POINTER((gsize)first << 32 | second);
}

// GLib's own hash of a pointer would drop the first id.
static inline guint pair_hash(gconstpointer key)
{
    return (guint)(GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}
