#include "prove/timing/crossover.h"

#include "base/compare.h"

#include <math.h>
#include <stdlib.h>

// One round of one pair of slices.
typedef struct {
    double total_ns, baseline_ns;
    double log_ratio; // of the variant's time to the baseline's
} PairTiming;

static int by_total(const void *a, const void *b)
{
    const PairTiming *one = a, *other = b;

    return compare_shares(other->total_ns, one->total_ns);
}

// Times are added, not ratios: a short slice may be nothing but the changed instruction.
static PairTiming pair_timing(const Crossover *crossover, size_t round, size_t first)
{
    double baseline_ns = 0, variant_ns = 0;

    for (size_t slice = first; slice < first + 2 && slice < crossover->slice_count; slice++) {
        baseline_ns += crossover->ns[round][slice][0];
        variant_ns += crossover->ns[round][slice][1];
    }
    return (PairTiming){ baseline_ns + variant_ns, baseline_ns, log(variant_ns / baseline_ns) };
}

// Noise only ever adds time, so the slower half of the rounds is left out.
static CrossoverResult judge_pair(const Crossover *crossover, size_t slice)
{
    PairTiming pairs[CROSSOVER_MAX_ROUNDS];
    size_t kept = (crossover->round_count + 1) / 2;
    double mean = 0, squares = 0;

    for (size_t i = 0; i < crossover->round_count; i++)
        pairs[i] = pair_timing(crossover, i, slice);
    qsort(pairs, crossover->round_count, sizeof *pairs, by_total);
    for (size_t i = 0; i < kept; i++)
        mean += pairs[i].log_ratio / (double)kept;
    for (size_t i = 0; i < kept; i++)
        squares += pow(pairs[i].log_ratio - mean, 2);
    return (CrossoverResult){ 1 - exp(mean),
                              exp(mean) * sqrt(squares / (double)(kept * (kept - 1))),
                              pairs[0].baseline_ns };
}

CrossoverResult crossover_judge(const Crossover *crossover)
{
    double saved_ns = 0, variance = 0, baseline_ns = 0;

    for (size_t slice = 0; slice < crossover->slice_count; slice += 2) {
        CrossoverResult pair = judge_pair(crossover, slice);

        saved_ns += pair.gain * pair.baseline_ns;
        variance += pow(pair.error * pair.baseline_ns, 2);
        baseline_ns += pair.baseline_ns;
    }
    return (CrossoverResult){ saved_ns / baseline_ns, sqrt(variance) / baseline_ns, baseline_ns };
}
