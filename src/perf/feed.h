// Applies the kernel's perf records to a Profile, whether they come from a live ring buffer or
// from a perf.data file.
//
// Records from different CPUs arrive out of order, and a sample means nothing before the mapping
// that holds it. So records wait in a queue of bounded size, and are applied in time order.
#pragma once

#include "capture/capture.h"
#include "perf/events.h"
#include "perf/tasks.h"

typedef struct PerfFeed PerfFeed;

// Sees each sample, in time order, before it is added to the Profile; false leaves it out.
// `time_ns` is the record's own, or 0. `period` is in ns for the clock events.
typedef bool PerfSampleHook(void *context, Sample sample, uint64_t time_ns, uint64_t period);

// Both must outlive the feed.
PerfFeed *perf_feed_new(Profile *profile, Capture *capture);
void perf_feed_free(PerfFeed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFeed, perf_feed_free)

void perf_feed_set_hook(PerfFeed *feed, PerfSampleHook *hook, void *context);
// Leaves samples in the kernel there, rather than on the user instruction that entered it.
void perf_feed_keep_kernel_samples(PerfFeed *feed);
// Says that the records are not from an x86 machine, to the Capture too.
void perf_feed_set_foreign(PerfFeed *feed);
// Leaves it to the caller to call capture_add_function() for the sampled sites.
void perf_feed_skip_functions(PerfFeed *feed);
// Gives a build id to later mappings of the path that bring none.
void perf_feed_add_build_id(PerfFeed *feed, const char *path, const char *build_id);
// Whether that call or any mapping has given a build id.
bool perf_feed_has_build_ids(const PerfFeed *feed);

// The feed's events, for a reader that learns their ids and names piecemeal.
PerfEvents *perf_feed_events(PerfFeed *feed);
// The feed's threads, for a recorder that also hears of them in other ways.
PerfTasks *perf_feed_tasks(PerfFeed *feed);
// Adds an event to the Profile. If `name` is NULL, one is made from the attributes.
EventId perf_feed_add_event(PerfFeed *feed, const struct perf_event_attr *attr, const char *name);
// Says that records with this id (PERF_EVENT_IOC_ID) are the event's. A lone event needs none.
void perf_feed_add_id(PerfFeed *feed, EventId event, uint64_t id);

// Copies one whole record, header included, into the queue. Types of no use here are ignored, and
// damaged records are counted for a warning.
void perf_feed_push(PerfFeed *feed, const void *bytes, size_t size);
// Call after each pass over all the ring buffers. Applies the records that can no longer be
// overtaken: those no later than the latest of the pass before.
void perf_feed_end_round(PerfFeed *feed);
// Applies early those records of the round just ended that are before the time.
void perf_feed_advance(PerfFeed *feed, uint64_t time_ns);
// Applies all that is queued, and warns in the Profile of lost samples, throttling and damaged
// records.
void perf_feed_finish(PerfFeed *feed);
