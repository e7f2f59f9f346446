// Joins the Profile's experiments to the findings that they tested, and says what they show.
#pragma once

#include "report/report.h"

// A place that the user asked about gets a finding even if it has no blame. Savings are shares of
// the whole run's time, so a report on chosen threads or on another event gets none.
void saving_attach(Report *report, const ReportOptions *options);
// The instruction is acquitted if no variant could save so much. `finding` may be NULL.
double saving_bar(const Report *report, const Finding *finding, SiteId site);

typedef enum { SAVING_UNKNOWN, SAVING_CONFIRMED, SAVING_ACQUITTED } SavingVerdict;

// What the experiments on one instruction show. `decisive` may be NULL. It gets the one that saves
// most, or for SAVING_UNKNOWN the one whose problem says why; NULL if there is none.
SavingVerdict saving_judge(const GPtrArray *experiments, double bar, const Experiment **decisive);
