// Samples a process, its threads and its children through perf_event_open.
//
// A thread of its own empties the kernel's ring buffers, so that none overflows while the caller
// is busy reading debug information.
#pragma once

#include "perf/feed.h"
#include "target/host/facts.h"

#include <sys/types.h>

typedef struct PerfSampler PerfSampler;

typedef struct {
    const HostFacts *host;
    const GArray *specs; // PerfSpec
    pid_t pid;
    bool launched; // it has one thread, and sampling starts at its exec
    bool repeated; // the feed has these events already, from an earlier run
    unsigned frequency_hz;
    unsigned early_hz;    // for the start of a launched program whose one event is a clock; or 0
    unsigned stack_bytes; // to copy with each sample: a multiple of 8, under 64 KiB
    bool user_only;
} PerfSamplerOptions;

// Adds the events to the feed, which must outlive the sampler. If it fails, it has added none.
PerfSampler *perf_sampler_new(const PerfSamplerOptions *options, PerfFeed *feed, GError **error);
void perf_sampler_free(PerfSampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfSampler, perf_sampler_free)

// Pushes to the feed all that the kernel has written so far, and ends the round.
void perf_sampler_feed(PerfSampler *sampler);
