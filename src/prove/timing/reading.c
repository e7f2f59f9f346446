#include "prove/timing/reading.h"

#include "model/cache.h"

#include <math.h>

// Two copies of the same code can differ by so much of a snapshot, through their addresses alone.
#define LAYOUT_ERROR 0.002

// How far the benchmarks' real fixes are from the measured saving, either way, four times in five:
// this part of it, up to so much of the run.
#define FIX_ERROR_PART 0.125
#define MOST_FIX_ERROR 0.07

#define ESTIMATE_SLACK 2 // an overlap of a few lines gives their number within this factor

static double square(double value)
{
    return value * value;
}

static StretchTiming sum_of(const GArray *timings)
{
    StretchTiming sum = { 0 };

    for (guint i = 0; i < timings->len; i++) {
        const StretchTiming *one = &g_array_index(timings, StretchTiming, i);

        sum.cold += one->cold;
        sum.patched += one->patched;
        sum.plain += one->plain;
        sum.plain_in_scope += one->plain_in_scope;
        sum.pruned += one->pruned;
        sum.spared += one->spared;
    }
    return sum;
}

// The patch's own work is no part of the program's time.
static double overhead_of(StretchTiming sum, double scope)
{
    return CLAMP(sum.patched - sum.plain, 0, sum.cold * scope / 2);
}

// A gain outside the scope is not counted. The scope's part of a trace is known only from its
// number of instructions, so the gain of the whole trace counts if that is clearly less.
Reading reading_of_stretches(const GArray *timings, double scope)
{
    StretchTiming sum = sum_of(timings);
    double whole = sum.cold - overhead_of(sum, scope), scatter = 0, scope_scatter = 0;
    double in_scope = sum.cold * scope - overhead_of(sum, scope);
    double gain = sum.cold - sum.patched, scope_gain = in_scope - sum.plain_in_scope;

    for (guint i = 0; i < timings->len; i++) {
        const StretchTiming *one = &g_array_index(timings, StretchTiming, i);

        scatter += square(one->patched - one->cold * sum.patched / sum.cold);
        scope_scatter += square(one->plain_in_scope - one->cold * sum.plain_in_scope / sum.cold);
    }
    if (scope_gain <= gain + 2 * sqrt(scatter)) {
        gain = scope_gain;
        scatter = scope_scatter;
    }
    gain = (gain - sum.spared) / whole;
    return (Reading){ gain, sqrt(scatter) / whole, gain, sum.spared / whole,
                      .scope = in_scope / whole };
}

// A linear trace can be slower than the loop that it unrolls, and then only its ratios count.
Reading reading_of_pruning(const GArray *timings, double scope, double work_part)
{
    StretchTiming sum = sum_of(timings);
    double whole = sum.cold - overhead_of(sum, scope), scatter = 0;
    double in_scope = sum.cold * scope - overhead_of(sum, scope), unrolled = fmax(whole, sum.plain);
    double stalls = fmax(fmin(in_scope - sum.plain_in_scope, whole - sum.plain), 0);
    double gain = (sum.plain - sum.pruned) / unrolled + work_part * stalls / whole;

    for (guint i = 0; i < timings->len; i++) {
        const StretchTiming *one = &g_array_index(timings, StretchTiming, i);

        scatter +=
            square(one->plain - one->pruned - one->cold * (sum.plain - sum.pruned) / sum.cold);
    }
    return (Reading){ gain, sqrt(scatter) / unrolled, gain, .scope = in_scope / whole };
}

// Each half is a sample of the lines in use, so their overlap gives the number of all. That holds
// only for random order: lines that are visited in turn hardly overlap, and seem to be more than
// the program has.
CacheState reading_cache_state(ReplayLines lines, double cache_bytes, double memory_bytes)
{
    if (lines.both > lines.second / 2)
        return CACHE_WARM;
    double bytes = lines.both ? (double)lines.first * lines.second / lines.both * LINE_BYTES : 0;

    return bytes > cache_bytes && bytes < ESTIMATE_SLACK * memory_bytes ? CACHE_COLD
                                                                        : CACHE_UNKNOWN;
}

// The time that eviction adds, and the variant takes away again, is spent in the scope. Eviction
// lowers a gain only by disturbing other data.
Reading reading_when_cold(Reading reading)
{
    if (reading.cold_gain > reading.gain) {
        reading.scope = 1 - (1 - reading.scope) * (1 - reading.cold_gain) / (1 - reading.gain);
        reading.gain = reading.cold_gain;
    }
    return reading;
}

static Reading at_best(Reading reading)
{
    reading = reading_when_cold(reading);
    reading.gain += reading.hidden_gain;
    return reading;
}

// A ratio estimate. Its error is the readings' own, or their scatter if that is larger.
// Samples can miss some of a scope's time, but no more than all of it can be saved.
static Saving extrapolate(const GArray *readings, double run_scope, double run_scope_error)
{
    const Reading *all = &g_array_index(readings, Reading, 0), *end = all + readings->len;
    double gain = 0, scope = 0, noise = 0, scatter = 0, count = readings->len;

    for (const Reading *one = all; one < end; one++) {
        gain += one->gain;
        scope += one->scope;
    }
    double ratio = gain / scope;

    for (const Reading *one = all; one < end; one++) {
        noise += square(one->gain_error) + square(ratio * one->scope_error) + square(LAYOUT_ERROR);
        scatter += square(one->gain - ratio * one->scope);
    }
    double variance = fmax(noise, count > 1 ? scatter * count / (count - 1) : 0) / square(scope);

    ratio = CLAMP(ratio, -1, 1);
    double margin = 2 * sqrt(square(run_scope) * variance + square(ratio * run_scope_error));

    return (Saving){ CLAMP(ratio * run_scope - margin, 0, 1),
                     CLAMP(fmax(ratio, 0) * run_scope + margin, 0, 1) };
}

Saving reading_extrapolate(const GArray *readings, double run_scope, double run_scope_error)
{
    g_autoptr(GArray) best = g_array_copy((GArray *)readings);

    for (guint i = 0; i < best->len; i++)
        g_array_index(best, Reading, i) = at_best(g_array_index(readings, Reading, i));
    Saving timed = extrapolate(readings, run_scope, run_scope_error);

    return (Saving){ timed.low,
                     fmax(timed.high, extrapolate(best, run_scope, run_scope_error).high) };
}

Saving reading_widen(Saving saving)
{
    double middle = (saving.low + saving.high) / 2;
    double margin = hypot(saving.high - middle, fmin(FIX_ERROR_PART * middle, MOST_FIX_ERROR));

    return (Saving){ fmax(middle - margin, 0), fmin(middle + margin, 1) };
}
