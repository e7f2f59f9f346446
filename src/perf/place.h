// Decides which instruction a perf sample belongs to, in what way, and under which calls.
#pragma once

#include "capture/capture.h"
#include "perf/record.h"

typedef struct {
    Profile *profile;
    Capture *capture;
    // Otherwise a sample in the kernel goes to the user instruction that the thread was at, if it
    // says which.
    bool keeps_kernel_samples;
    bool foreign; // the registers are not those of x86
} PerfPlacer;

// Fills in the site, the stack and the kind.
Sample perf_place_sample(const PerfPlacer *placer, const struct perf_event_attr *attr,
                         const PerfSample *sample);
// Passes the registers of a sample that has been placed and added on to the Capture.
void perf_place_registers(const PerfPlacer *placer, const struct perf_event_attr *attr,
                          const PerfSample *sample, Sample placed);
// Adds the sample's branch stack to the Profile, if it holds all taken branches.
void perf_place_branches(const PerfPlacer *placer, const struct perf_event_attr *attr,
                         const PerfSample *sample);
