// Lets the experiments correct the blame, and the order of the findings.
//
// Where one instruction of a loop was measured to save more than its blame and another less, blame
// moves from the second to the first. Blame that no other instruction was shown to deserve stays.
#pragma once

#include "report/report.h"

// After saving_attach(). It changes nothing in a report without savings.
void measured_correct(Report *report);
