// Puts a new recording in its place without losing the earlier one.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Makes an empty file beside `path` that only its owner can read. Returns its descriptor and
// sets `*draft` to its name, or returns -1.
int recording_path_open_draft(const char *path, char **draft, GError **error);
// Renames any file at `path` to `path`.old, and the draft to `path`.
bool recording_path_install(const char *draft, const char *path, GError **error);
