#include "analysis/diff/batches.h"

#include "base/compare.h"

// Between recordings of 20 runs on a shared host, the mean of the fastest quarter varied half as
// much as that of all.
#define ONE_RUN_IN 4
#define LEAST_USED_RUNS 3 // to show a spread
#define LEAST_SAMPLES 20  // of each run, or the choice would be the sampler's luck

typedef struct {
    unsigned run;
    uint64_t samples;
    double weight;
} RunWeight;

static RunWeight *weigh_runs(const Report *report)
{
    RunWeight *runs = g_new0(RunWeight, profile_run_count(report->profile));

    for (unsigned run = 0; run < profile_run_count(report->profile); run++)
        runs[run].run = run;
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        unsigned run = profile_run_of_thread(report->profile, tally->sample.thread);

        if (run == NO_ID)
            continue;
        runs[run].samples += tally->count;
        runs[run].weight += tally->weight;
    }
    return runs;
}

bool batching_can_choose(const Report *report)
{
    unsigned count = profile_run_count(report->profile), sampled = 0;
    g_autofree RunWeight *runs = weigh_runs(report);

    while (sampled < count && runs[sampled].samples >= LEAST_SAMPLES)
        sampled++;
    return sampled == count && count >= ONE_RUN_IN * LEAST_USED_RUNS;
}

static int lightest_first(const void *a, const void *b)
{
    return compare_shares(((const RunWeight *)b)->weight, ((const RunWeight *)a)->weight);
}

Batching batching_of(const Report *report, bool fastest)
{
    unsigned count = profile_run_count(report->profile),
             used = fastest ? count / ONE_RUN_IN : count;
    Batching batching = { count, used, MIN(used, MOST_BATCHES),
                          .batch_of_run = g_new(uint32_t, count) };
    g_autofree RunWeight *runs = weigh_runs(report);

    for (unsigned run = 0; run < count; run++)
        batching.batch_of_run[run] = NO_ID;
    if (fastest)
        qsort(runs, count, sizeof *runs, lightest_first);
    for (unsigned i = 0; i < used; i++) {
        unsigned batch = i * batching.count / used;

        batching.batch_of_run[runs[i].run] = batch;
        batching.sizes[batch]++;
    }
    return batching;
}

void batching_clear(Batching *batching)
{
    g_free(batching->batch_of_run);
}
