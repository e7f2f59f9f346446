// Counts samples that repeat a recent one, which nearly all do, without placing each again.
//
// This is a cache of bounded size. What it has counted reaches the Profile on eviction or flushing.
#pragma once

#include "perf/record.h"
#include "profile/profile.h"

// All that decides the place of a sample that has no stack, registers or branches.
typedef struct {
    uint64_t ip;
    PerfTask task;
    EventId event;
    uint32_t misc;
} PerfSampleKey;

typedef struct PerfRepeats PerfRepeats;

PerfRepeats *perf_repeats_new(Profile *profile);
void perf_repeats_free(PerfRepeats *repeats);

// Returns false, and counts nothing, unless the key is remembered.
bool perf_repeats_count(PerfRepeats *repeats, const PerfSampleKey *key, uint64_t period);
void perf_repeats_remember(PerfRepeats *repeats, const PerfSampleKey *key, Sample sample);
// Call when an address may have changed its meaning. No count is lost.
void perf_repeats_forget(PerfRepeats *repeats);
void perf_repeats_flush(PerfRepeats *repeats);
