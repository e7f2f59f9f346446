// What the path of a source file says: where it is now, and whose it is.
#pragma once

#include <stdbool.h>

// `maps` is NULL, or a NULL-terminated list of "FROM=TO". The first FROM that is the path or one
// of its folders is replaced by its TO. The caller frees the result.
char *source_map_path(char *const *maps, const char *path);
// Whether the path, which may be NULL, belongs to the system, a toolchain or a package registry.
// `go_root` is the folder of Go's standard library with its final slash, or NULL.
bool source_is_library(const char *path, const char *go_root);
// Whether the path, which may be NULL, is of the system's or a compiler's own source.
bool source_is_system_header(const char *path);
