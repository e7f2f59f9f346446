// Names an event from its attributes, as perf does.
#pragma once

#include "profile/profile.h"

#include <linux/perf_event.h>

// "cycles", "L1-dcache-load-misses", "r1a2". Free it with g_free().
char *perf_attr_name(const struct perf_event_attr *attr);
// The attributes decide for a generic event, since a user can give an event any name.
EventKind perf_attr_kind(const struct perf_event_attr *attr, const char *name);
