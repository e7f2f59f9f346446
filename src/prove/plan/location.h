// The places that --prove-at names: FILE:LINE, FUNCTION+OFFSET or OBJECT+0xADDRESS.
#pragma once

#include "capture/capture.h"
#include "report/report.h"

// Whether the text has one of those forms. It needs no program, so call it before the run.
bool location_check(const char *text, GError **error);
// Adds the function there to the profile, if nothing in it was sampled or traced.
void location_capture(const char *text, const Profile *profile, Capture *capture);
// The instruction there. Of a line's several, the one likeliest to cost time. NO_ID on an error.
SiteId location_find(const Report *report, const char *text, GError **error);
// How likely the instruction is to cost time; more is likelier.
double location_suspicion(const Report *report, SiteId site);
