// Chooses the event and the threads that a report is about.
#pragma once

#include "report/report.h"

// Sets the report's event, tallies, samples and weight.
bool selection_apply(Report *report, const ReportOptions *options, GError **error);
// `wanted` is an id or a name; NULL matches all.
bool selection_has_thread(const Profile *profile, const char *wanted, ThreadId thread);
