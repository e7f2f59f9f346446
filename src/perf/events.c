#include "perf/events.h"

#include "perf/names.h"

struct PerfEvents {
    Profile *profile;
    GHashTable *by_event; // EventId to PerfEvent, which it owns
    GHashTable *by_id;
    const PerfEvent *first;
    bool several;
};

PerfEvents *perf_events_new(Profile *profile)
{
    PerfEvents *events = g_new(PerfEvents, 1);

    *events = (PerfEvents){
        .profile = profile,
        .by_event = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .by_id = g_hash_table_new(NULL, NULL),
    };
    return events;
}

void perf_events_free(PerfEvents *events)
{
    g_hash_table_unref(events->by_event);
    g_hash_table_unref(events->by_id);
    g_free(events);
}

static PerfEvent *find(const PerfEvents *events, EventId event)
{
    return g_hash_table_lookup(events->by_event, GUINT_TO_POINTER(event));
}

EventId perf_events_add(PerfEvents *events, const struct perf_event_attr *attr, const char *name)
{
    g_autofree char *known_name = name ? g_strdup(name) : perf_attr_name(attr);
    EventId id = profile_add_event(events->profile, known_name, perf_attr_kind(attr, known_name));
    PerfEvent *event = g_memdup2(&(PerfEvent){ .attr = *attr, .id = id }, sizeof(PerfEvent));

    g_hash_table_insert(events->by_event, GUINT_TO_POINTER(id), event);
    if (events->first)
        events->several = true;
    else
        events->first = event;
    return id;
}

void perf_events_add_id(PerfEvents *events, EventId event, uint64_t id)
{
    g_hash_table_insert(events->by_id, GSIZE_TO_POINTER(id), find(events, event));
}

void perf_events_rename(PerfEvents *events, EventId event, const char *name)
{
    Event *row = profile_event(events->profile, event);

    row->name = profile_intern(events->profile, name);
    row->kind = perf_attr_kind(&find(events, event)->attr, name);
}

const PerfEvent *perf_events_with_id(const PerfEvents *events, uint64_t id)
{
    // The records that perf makes up for what predates the recording have the id 0.
    if (!events->several || !id)
        return events->first;
    return g_hash_table_lookup(events->by_id, GSIZE_TO_POINTER(id));
}

const PerfEvent *perf_events_of_record(const PerfEvents *events, const PerfRecord *record)
{
    // perf requires that all events keep the id in the same place.
    uint64_t id = events->several ? perf_record_id(&events->first->attr, record) : 0;

    return perf_events_with_id(events, id);
}

uint64_t perf_events_order_ns(const PerfEvents *events, const PerfRecord *record)
{
    const PerfEvent *event = perf_events_of_record(events, record);

    // Without sample_id_all, mappings have no time to set against that of samples.
    return event && event->attr.sample_id_all ? perf_record_time_ns(&event->attr, record) : 0;
}
