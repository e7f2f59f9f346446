// Adds up what the Profile knows of the kernel's work for one finding.
#pragma once

#include "analysis/state/analysis.h"

// The caller frees it.
KernelWork *kernel_work_of(const Analysis *analysis, const Finding *finding);
