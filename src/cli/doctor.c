// `unskid doctor`: what this host allows, and how to get the rest. It changes nothing.
#include "base/error.h"
#include "base/linkage.h"
#include "cli/command.h"
#include "record/record.h"
#include "target/host/host.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name, *gives;
    HostFeature needs; // itself, if it needs no other
} FeatureInfo;

static const FeatureInfo features[HOST_FEATURE_COUNT] = {
    [HOST_PERF] = { "perf events", "the sampler that disturbs a program least", HOST_PERF },
    [HOST_PERF_KERNEL] = { "perf in the kernel", "finer timing of system calls and page faults",
                           HOST_PERF },
    [HOST_PMU] = { "hardware events", "-e cycles, cache-misses, branch-misses", HOST_PERF },
    [HOST_PRECISE] = { "precise events", "-e cycles:pp, which samples exact addresses", HOST_PMU },
    [HOST_PTRACE] = { "ptrace", "trace windows, and sampling without perf events", HOST_PTRACE },
    [HOST_ATTACH] = { "ptrace attach", "the same for a running process (-p PID)", HOST_PTRACE },
    [HOST_DEBUG_SYMBOLS] = { "debug symbols", "function names and source lines in the C library",
                             HOST_DEBUG_SYMBOLS },
};

static void print_detail(const char *label, const char *text)
{
    printf("%25s%s: %s\n", "", label, text);
}

static void print_feature(HostFeature feature, const int *failures, const HostFacts *host)
{
    const FeatureInfo *info = &features[feature];

    printf("%-20s%-5s%s\n", info->name, failures[feature] ? "no" : "yes", info->gives);
    if (!failures[feature])
        return;
    if (info->needs != feature && failures[info->needs]) {
        print_detail("needs", features[info->needs].name);
        return;
    }

    HostAdvice advice = host_advice(host, feature, failures[feature]);
    print_detail("why", advice.reason);
    if (advice.remedy)
        print_detail("fix", advice.remedy);
}

static const char *verdict(bool perf, bool ptrace)
{
    if (perf && ptrace)
        return "'unskid run' works here: it samples with perf events and takes trace windows.";
    if (ptrace)
        return "'unskid run' works here: it samples with ptrace and takes trace windows.";
    if (perf)
        return "'unskid run' can sample here, but not trace: it will infer culprits from the code.";
    return "'unskid run' cannot work here, but 'unskid report' can read profiles made elsewhere.";
}

static int run_doctor(char **words, GError **error)
{
    g_auto(GStrv) operands =
        command_parse(&command_doctor, (const GOptionEntry *[]){ NULL }, words, error);
    HostFacts host = host_facts();
    int failures[HOST_FEATURE_COUNT];

    if (operands && operands[0])
        error_set(error, ERROR_USAGE, "doctor takes no operands");
    if (!operands || operands[0])
        return EXIT_FAILURE;
    for (HostFeature feature = 0; feature < HOST_FEATURE_COUNT; feature++) {
        failures[feature] = host_probe(feature);
        // That probe looks at our own C library, which may not be the host's.
        if (feature != HOST_DEBUG_SYMBOLS || !linkage_is_static())
            print_feature(feature, failures, &host);
    }

    g_autofree char *no_room = failures[HOST_PERF] ? NULL : record_try_perf();
    if (no_room)
        printf("\nperf events cannot be used just now: %s.\n", no_room);
    printf("\n%s\n", verdict(!failures[HOST_PERF] && !no_room, !failures[HOST_PTRACE]));
    if (fflush(stdout) != 0)
        error_from_errno(error, "cannot write to standard output");
    return EXIT_SUCCESS;
}

const Command command_doctor = {
    .name = "doctor",
    .operands = "",
    .summary = "Show what this host allows, and how to get the rest",
    .examples = "  unskid doctor\n",
    .run = run_doctor,
};
