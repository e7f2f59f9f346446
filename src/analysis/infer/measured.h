// Takes the cause from what the hardware measured, where precise samples carry data sources.
#pragma once

#include "analysis/infer/suspect.h"

// Returns the suspect, which precise samples of `event` name, with the measured cause if any.
Suspect measured_suspect(const Profile *profile, EventKind event, Suspect suspect);
