// Joins the Profile's experiments to the findings that they tested, and says what they show.
#pragma once

#include "report/report.h"

// A place that the user asked about gets a finding even if it has no blame. Savings are shares of
// the whole run's time, so a report on chosen threads or on another event gets none.
void saving_attach(Report *report, const ReportOptions *options);
// Gives each hotspot the results for its culprit, and those for its whole line or loop.
void saving_attach_to_hotspots(Report *report, const ReportOptions *options);
