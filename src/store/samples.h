// Raw samples, packed in batches. As SQL rows they would take ten times the room.
#pragma once

#include "profile/profile.h"

#define SAMPLES_PER_BATCH 4096

typedef struct {
    Sample sample;
    uint64_t time_ns, period;
} RawSample;

typedef struct {
    uint32_t count;
    GBytes *packed;
} SampleBatch;

// `count` is at most SAMPLES_PER_BATCH. Times are kept to the microsecond.
SampleBatch samples_pack(const RawSample *samples, size_t count);
// Adds an untrusted SampleBatch to the Profile's tallies. Returns false if it is damaged.
bool samples_tally(Profile *profile, const void *batch);
