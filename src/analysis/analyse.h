// Draws up a Report from a Profile. This is the one entry to the analysis: it runs the steps that
// the folders below provide, in order.
#pragma once

#include "report/report.h"

// The Report refers to the Profile, which must outlive it.
Report *analyse_profile(const Profile *profile, const ReportOptions *options, GError **error);
