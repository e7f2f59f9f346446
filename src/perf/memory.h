// Reads the data source and the latency that `perf mem` adds to a sample.
#pragma once

#include "perf/record.h"
#include "profile/profile.h"

// Adds them to what the Profile knows of the sample's instruction. Returns what the sample should
// weigh: its period, times its latency unless the event is time.
uint64_t perf_add_data_source(Profile *profile, Sample sample, const PerfSample *decoded);
