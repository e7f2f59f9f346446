// A quick look at the names in an executable's symbol tables, without loading it.
#pragma once

#include <stdbool.h>

// Whether the file defines or imports one of the names, whose list ends with NULL. Nothing must
// truncate the file meanwhile, which holds for a program that is running.
bool elf_has_any_symbol(const char *path, const char *const *names);
