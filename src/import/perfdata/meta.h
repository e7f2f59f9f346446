// What a perf.data file says about its recording: the events, the machine, the command and the
// build ids. A file has these in sections around its data, and a stream has them as records.
#pragma once

#include "perf/feed.h"

#define PERFDATA_MAX_EVENTS 4096u

// Zero it, then set the first two members.
typedef struct {
    Profile *profile;
    PerfFeed *feed;
    GPtrArray *perf_command; // the words of perf's own command line, or NULL
    bool has_clock;
    EventId clock; // the first event whose periods are CPU time
} PerfdataMeta;

void perfdata_meta_clear(PerfdataMeta *meta);

// `attr` may be of any version. `ids` holds 64-bit words.
bool perfdata_meta_add_event(PerfdataMeta *meta, Cursor attr, Cursor ids, GError **error);
bool perfdata_meta_wants_feature(uint64_t feature);
// Takes what it can from a damaged feature, and ignores one that is not wanted.
void perfdata_meta_add_feature(PerfdataMeta *meta, uint64_t feature, Cursor data);
// Takes any record that perf itself adds to the kernel's.
bool perfdata_meta_add_record(PerfdataMeta *meta, PerfRecord record, GError **error);
// Fills in what needs the samples: the profiled command and its CPU time.
void perfdata_meta_finish(PerfdataMeta *meta);
