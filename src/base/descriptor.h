// File descriptors that close when they go out of scope, and temporary files.
#pragma once

#include <glib.h>

// A descriptor that `g_auto` closes; negative for none.
typedef int Descriptor;
void descriptor_close(Descriptor fd);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, descriptor_close, -1)

// Opens an empty file in $TMPDIR. It has no name, so nothing is left behind, and it closes on exec.
Descriptor descriptor_open_temporary(GError **error);
