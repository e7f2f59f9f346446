// Finds out what this host lets unskid do, by trying it, and says how to get what is missing.
#pragma once

#include "target/host/facts.h"

#include <glib.h>
#include <linux/perf_event.h>

typedef enum {
    HOST_PERF,        // perf_event_open on our own processes' user code
    HOST_PERF_KERNEL, // and on their time in the kernel
    HOST_PMU,         // sampling hardware events
    HOST_PRECISE,     // with exact addresses
    HOST_PTRACE,      // of our own children
    HOST_ATTACH,      // of the same user's other processes
    HOST_DEBUG_SYMBOLS,
    HOST_FEATURE_COUNT,
} HostFeature;

// 0 if the feature works, else an errno. It tries in a child process, and touches no other.
int host_probe(HostFeature feature);
// The same for one event, in unskid's own process. Call it only if HOST_PERF works.
int host_probe_event(struct perf_event_attr attr);

typedef struct {
    char reason[160];   // no capital and no full stop
    const char *remedy; // a command to run, or what else to do; NULL if nothing is known to help
} HostAdvice;

// Explains why a feature failed with that errno.
HostAdvice host_advice(const HostFacts *host, HostFeature feature, int error_number);
// The same for an event that host_probe_event() could not open.
HostAdvice host_advice_on_event(const HostFacts *host, const struct perf_event_attr *attr,
                                int error_number);
