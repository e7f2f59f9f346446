// What /proc and /sys say of this host. Nothing else in unskid reads those settings.
//
// A test imitates another host by naming a folder in UNSKID_HOST_ROOT. A file there, such as
// sys/devices/system/cpu/online, is read in place of the real one.
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define HOST_MOST_CORE_KINDS 3

// One kind of core in a hybrid CPU, which has a PMU of its own.
typedef struct {
    const char *name; // "cpu_core", "cpu_atom"
    uint32_t pmu_type;
    cpu_set_t cpus;
} CoreKind;

typedef struct {
    int perf_paranoid;    // kernel.perf_event_paranoid; INT_MIN if the kernel has no perf events
    unsigned perf_max_hz; // kernel.perf_event_max_sample_rate
    int ptrace_scope;     // kernel.yama.ptrace_scope; 0 without Yama
    bool root, seccomp, container, virtual_machine;
    bool ibs; // precise events use AMD's instruction-based sampling
    cpu_set_t online;
    unsigned core_kind_count;                  // 0 unless the CPU is hybrid
    CoreKind core_kinds[HOST_MOST_CORE_KINDS]; // the fastest first
} HostFacts;

HostFacts host_facts(void);
// NULL unless the CPU is hybrid.
const CoreKind *host_core_kind_of(const HostFacts *host, size_t cpu);

// Timings from two kinds of core cannot be compared. On a hybrid CPU, this keeps the thread (0 for
// the caller) to the fastest kind that it may use, gives its former CPUs, and returns true.
bool host_keep_to_one_core_kind(const HostFacts *host, pid_t tid, cpu_set_t *before);
