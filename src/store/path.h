// Puts a new recording in its place without losing the earlier one.
#pragma once

#include <glib.h>
#include <stdbool.h>

// Makes an empty file beside `path` that only its owner can read. Returns its descriptor and
// sets `*draft` to its name, or returns -1.
int recording_path_open_draft(const char *path, char **draft, GError **error);
// Renames any file at `path` to `path`.old, and the draft to `path`.
bool recording_path_install(const char *draft, const char *path, GError **error);
// Makes `*path` name the recording that is open as `fd`. If the file has been renamed, `*path`
// changes. If it has been deleted, it is written again: at `*path` if that is free, or else beside
// it.
bool recording_path_follow(int fd, char **path, GError **error);
