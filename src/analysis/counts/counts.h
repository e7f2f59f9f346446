// Works out what follows from a counted run: the work of each loop, and the ledger.
#pragma once

#include "report/counted.h"

// NULL if the Profile has no counts, or the report is of some threads only. The report's
// instructions must be complete.
Counted *counts_analyse(Report *report, const ReportOptions *options);
