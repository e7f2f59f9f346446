// Reads the events that -e names, as perf spells them: "cycles:pp,cache-misses,r81d0:u".
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>

typedef struct {
    char name[64];
    struct perf_event_attr attr; // only what the name says: the counter, precision and modes
    bool most_precise;           // the precision is to be the highest that the host offers
    char core_kind[16];          // "cpu_atom" if it is for one kind of core; else empty
} PerfSpec;

// A GArray of PerfSpec, which is never empty.
GArray *perf_spec_parse(const char *text, GError **error);

bool perf_spec_is_clock(const PerfSpec *spec);
