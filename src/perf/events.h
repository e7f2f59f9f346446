// The events behind a stream of perf records. A record's layout depends on its event's attributes,
// and with several events the record names its own by an id.
#pragma once

#include "perf/record.h"
#include "profile/profile.h"

typedef struct {
    struct perf_event_attr attr;
    EventId id; // in the Profile
} PerfEvent;

typedef struct PerfEvents PerfEvents;

PerfEvents *perf_events_new(Profile *profile);
void perf_events_free(PerfEvents *events);

// Adds an event to the Profile too. If `name` is NULL, one is made from the attributes.
EventId perf_events_add(PerfEvents *events, const struct perf_event_attr *attr, const char *name);
// Both take an event that perf_events_add() gave.
void perf_events_add_id(PerfEvents *events, EventId event, uint64_t id);
void perf_events_rename(PerfEvents *events, EventId event, const char *name);

// Both give NULL if there is no such event.
const PerfEvent *perf_events_with_id(const PerfEvents *events, uint64_t id);
const PerfEvent *perf_events_of_record(const PerfEvents *events, const PerfRecord *record);
// The time by which to order a record; 0 where the order in which records come must stand.
uint64_t perf_events_order_ns(const PerfEvents *events, const PerfRecord *record);
