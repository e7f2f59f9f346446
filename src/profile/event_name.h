// Reads and writes event names as perf spells them: "cycles:pp", "cpu_core/r81d0/u", "faults".
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EVENT_MOST_PRECISE 3

// The letters after an event's colon or last slash.
typedef struct {
    bool user, kernel;  // the modes that it counts
    unsigned precision; // the number of p
    bool most_precise;  // P: as precise as the host can make it
    bool others;        // it has letters for guests, groups, pinning and the like
} EventModifiers;

typedef enum {
    EVENT_FORM_OTHER,   // a vendor's name, a tracepoint, or no event at all
    EVENT_FORM_GENERIC, // one that every kernel knows, such as "branch-misses"
    EVENT_FORM_CODE,    // "r81d0", or "cpu/event=0xd0,umask=0x81/"
} EventForm;

typedef struct {
    EventForm form;
    uint32_t type; // these two are for perf_event_open(), unless the form is EVENT_FORM_OTHER
    uint64_t config;
    char core_kind[16]; // "cpu_atom" in "cpu_atom/cycles/"; else empty
    char bare[64];      // in lower case, without the PMU and modifiers; empty if it is too long
    size_t length;      // of the name up to its last modifiers
    EventModifiers modifiers;
} EventName;

EventName event_name_parse(const char *name);
// "cycles", "L1-dcache-load-misses"; NULL for an event whose meaning depends on the CPU. Free it
// with g_free().
char *event_name_of_generic(uint32_t type, uint64_t config);
