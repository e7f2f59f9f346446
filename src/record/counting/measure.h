// Counts the observed events in a plain run, in user mode and in the kernel apart. A counted run
// will not do for that: the hardware would count the translator's instructions too.
#pragma once

#include "profile/profile.h"
#include "target/launch.h"

// Whether this host's counters can count any of the Profile's observed hardware events.
bool measure_is_possible(const Profile *profile);
// Releases the launch, waits for its end, and fills in each observation that could be counted.
bool measure_observations(Launch *launch, Profile *profile, GError **error);
