// What library code is doing for its caller, as the names on the call stack show it.
//
// A purpose is named by the pattern that it can be part of. It is not yet that pattern: most locks
// are not contended, and some clocks are cheap.
#pragma once

#include "model/insn_table.h"
#include "report/report.h"

// By finding: the purpose that nearly all of its blame has, or PATTERN_NONE. Free it with g_free().
Pattern *purposes_of_findings(const Report *report, InsnTable *insns);
