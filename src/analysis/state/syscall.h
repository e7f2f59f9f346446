// What the windows and the code say about the system call that an instruction makes.
#pragma once

#include "analysis/state/analysis.h"

// -1 if it is not known.
int64_t syscall_number(const Analysis *analysis, SiteId site);
// "write", or NULL if it is not known. The caller frees it.
char *syscall_name(const Analysis *analysis, SiteId site);
// The constant that straight-line code just before a call of either kind puts in a register, or -1.
int64_t syscall_constant_before(const Analysis *analysis, SiteId site, unsigned reg);
