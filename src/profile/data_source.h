// What the hardware measured about one instruction's sampled accesses, as `perf mem` records it.
//
// Only perf.data files have this, so recordings do not store it.
#pragma once

#include <stdint.h>

// Where an access got its data.
typedef enum {
    DATA_FROM_L1,
    DATA_FROM_FILL_BUFFER, // an earlier miss was already fetching the line
    DATA_FROM_L2,
    DATA_FROM_L3,
    DATA_FROM_MEMORY,
    DATA_FROM_OTHER_CORE, // which had modified the line
    DATA_FROM_BEYOND_L1,  // the hardware says no more than that, as for a store that misses
    DATA_FROM_OWN_STORE,  // after waiting for a recent store that could not be forwarded
    DATA_SOURCE_COUNT,
} DataSource;

typedef struct {
    uint64_t samples[DATA_SOURCE_COUNT];
    uint64_t cycles[DATA_SOURCE_COUNT]; // the sum of their latencies; 0 if there are none
    uint64_t page_walks;                // how many of the samples missed the TLB
} DataSources;

uint64_t data_sources_samples(const DataSources *sources);
// The source with the most cycles, or with the most samples where there are no latencies.
DataSource data_sources_costliest(const DataSources *sources);
