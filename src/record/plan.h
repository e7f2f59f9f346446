// Chooses the best way to record that the options and the host allow.
#pragma once

#include "record/record.h"
#include "target/perf_sampler.h"

typedef struct {
    HostFacts host;
    pid_t pid;     // of an attachment
    GArray *specs; // PerfSpec
    unsigned frequency_hz;
    unsigned stack_bytes; // copied with each sample, to unwind it later
    bool perf, user_only;
    bool traces; // uses ptrace
    bool windows;
    uint64_t max_pause_ns; // 0 for no limit
    // Which samples come from the tracer.
    bool tracer_samples_user, tracer_samples_kernel;
    bool perf_is_crowded_out; // by the limits on descriptors or locked memory
    bool perf_has_started;
    char *perf_refusal; // why perf is not used, if it was refused
} Plan;

bool plan_choose(const RecordOptions *options, Plan *plan, GError **error);
void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

// Opens the plan's perf events on the process, if it has any. Where the host's limits leave no room
// for them and the options allow it, the plan changes to ptrace and `*sampler` stays NULL.
bool plan_start_perf(Plan *plan, const RecordOptions *options, pid_t pid, PerfFeed *feed,
                     PerfSampler **sampler, GError **error);
// Call once the sampler is settled. Checks that ptrace is safe to try, and warns of a lowered rate.
bool plan_confirm(Plan *plan, const RecordOptions *options, Profile *profile, GError **error);
// For when ptrace fails with that errno. Goes on with perf alone and a warning, if it can.
bool plan_drop_ptrace(Plan *plan, int error_number, Profile *profile, GError **error);
// Whether CPU time is sampled, but not that in the kernel.
bool plan_misses_kernel_time(const Plan *plan);
// One line that names the sampler. The caller frees it.
char *plan_describe(const Plan *plan);
