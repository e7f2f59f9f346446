// How this copy of unskid was linked.
#pragma once

#include <stdbool.h>
#include <sys/auxv.h>

// The self-contained binary has a C library of its own, which must not load the host's modules
// (character sets, user databases): they belong to another version.
static inline bool linkage_is_static(void)
{
    return !getauxval(AT_BASE); // the dynamic linker's address
}
