// Finds out what this host lets unskid do, by trying it, and says how to get what is missing.
#pragma once

#include <glib.h>
#include <stdbool.h>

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

// What decides a refusal.
typedef struct {
    int perf_paranoid; // kernel.perf_event_paranoid; INT_MIN if the kernel has no perf events
    int ptrace_scope;  // kernel.yama.ptrace_scope; 0 without Yama
    bool root, seccomp, container, virtual_machine;
} HostSettings;

HostSettings host_settings(void);

typedef struct {
    char reason[160];   // no capital and no full stop
    const char *remedy; // a command to run, or what else to do; NULL if nothing is known to help
} HostAdvice;

// Explains why a feature failed with that errno.
HostAdvice host_advice(HostSettings settings, HostFeature feature, int error_number);
