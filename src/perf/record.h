// Decodes single records of perf_event_open(2), for any sample_type.
//
// The bytes are untrusted and need no alignment. Results point into them.
#pragma once

#include "base/cursor.h"
#include "capture/mapping.h"

#include <glib.h>
#include <linux/perf_event.h>

#define PERF_BUILD_ID_BYTES 20

typedef struct {
    uint32_t type;
    uint16_t misc;
    Cursor body;
} PerfRecord;

typedef struct {
    int32_t pid, tid;
} PerfTask;

// Fields that the event does not record are zero or empty.
typedef struct {
    uint64_t ip, time_ns, period;
    PerfTask task;
    uint16_t misc;
    uint32_t latency_cycles;
    uint64_t data_source; // a union perf_mem_data_src
    Cursor counters;      // for perf_counter_next()
    Cursor chain;         // addresses, and PERF_CONTEXT_ markers
    Cursor branches;      // for perf_branch_next(), latest first
    Cursor registers;     // of 64-bit user code: a word for each bit of sample_regs_user
    Cursor stack_copy;    // from the user's stack pointer upwards
} PerfSample;

// The running total of one event in the sample's group.
typedef struct {
    uint64_t id, total;
} PerfCounter;

typedef struct {
    uint64_t from, to; // runtime addresses
    bool mispredicted;
} PerfBranch;

typedef struct {
    char hex[2 * PERF_BUILD_ID_BYTES + 1];
} PerfBuildId;

typedef struct {
    int32_t pid;
    Mapping mapping;      // without its build id
    PerfBuildId build_id; // empty if the record has none
} PerfMap;

static inline PerfRecord perf_record_over(const void *bytes, size_t size)
{
    PerfRecord record = { .body = cursor_over(bytes, size) };

    record.type = cursor_u32(&record.body);
    record.misc = cursor_u16(&record.body);
    cursor_u16(&record.body);
    return record;
}

static inline PerfTask perf_task_take(Cursor *body)
{
    uint64_t word = cursor_u64(body);

    return (PerfTask){ .pid = (int32_t)word, .tid = (int32_t)(word >> 32) };
}

// These two take a sample or any other record of the kernel's, and give 0 if it lacks the field.
uint64_t perf_record_id(const struct perf_event_attr *attr, const PerfRecord *record);
uint64_t perf_record_time_ns(const struct perf_event_attr *attr, const PerfRecord *record);

// Both return false if the record is cut short.
bool perf_sample_decode(const struct perf_event_attr *attr, const PerfRecord *record,
                        PerfSample *sample);
bool perf_map_decode(PerfRecord record, PerfMap *map);

// Both return false after the last one.
bool perf_counter_next(const struct perf_event_attr *attr, Cursor *counters, PerfCounter *counter);
bool perf_branch_next(Cursor *branches, PerfBranch *branch);

// `field` holds PERF_BUILD_ID_BYTES, of which the first `size` count.
PerfBuildId perf_build_id_format(Cursor field, size_t size);
