// Function names as people type and read them.
#pragma once

#include <stdbool.h>

// Whether a user who typed `wanted` means this name, with or without its parameters, namespaces,
// template arguments and a compiler's suffix such as ".constprop.0".
bool name_matches(const char *name, const char *wanted);
// The name without its parameters and template arguments. The caller frees it.
char *name_shorten(const char *name);
