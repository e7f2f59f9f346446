#include "prove/timing/reading.h"

#include "base/compare.h"

#include <math.h>
#include <stdlib.h>

// Two copies of the same code can differ by so much of a snapshot, through their addresses alone.
#define LAYOUT_ERROR 0.002
#define FASTEST_CHECKS 4 // a quarter of them
// A variant that takes so much longer than the unpatched code is timing the patch.
#define BURDENED_FACTOR 1.5
// Unrolling alone changes the time of a loop by up to this part.
#define UNACCOUNTED_PART 0.3

// How far the planted programs' real fixes are from the measured saving, four times in five: this
// part of it, up to so much of the run.
#define VARIANT_ERROR_PART 0.15
#define MOST_VARIANT_ERROR 0.09

static double square(double value)
{
    return value * value;
}

// The patch's own work is no part of the program's time. Nor is a gain outside the scope counted.
Reading reading_of_stretches(const GArray *timings, double scope, double scope_error)
{
    const StretchTiming *all = &g_array_index(timings, StretchTiming, 0), *end = all + timings->len;
    double cold = 0, patched = 0, plain = 0, plain_in_scope = 0, scatter = 0;

    for (const StretchTiming *one = all; one < end; one++) {
        cold += one->cold;
        patched += one->patched;
        plain += one->plain;
        plain_in_scope += one->plain_in_scope;
    }
    for (const StretchTiming *one = all; one < end; one++)
        scatter += square(one->patched - one->cold * patched / cold);
    double overhead = CLAMP(patched - plain, 0, cold * scope / 2), whole = cold - overhead;
    double in_scope = cold * scope - overhead;
    double gain = fmin(cold - patched, in_scope - plain_in_scope) / whole;

    return (Reading){ gain, sqrt(scatter) / whole, gain, in_scope / whole,
                      .scope_error = scope_error };
}

static int ascending(const void *a, const void *b)
{
    return compare_shares(*(const double *)b, *(const double *)a);
}

// Noise only ever adds time. Sorts the times, and adds the variance of the result to `variance`.
static double mean_of_fastest(double *times, size_t count, double *variance)
{
    double mean = 0;

    qsort(times, count, sizeof *times, ascending);
    for (size_t i = 0; i < FASTEST_CHECKS; i++)
        mean += times[i] / FASTEST_CHECKS;
    for (size_t i = 0; i < FASTEST_CHECKS; i++)
        *variance += square(times[i] - mean) / (FASTEST_CHECKS * (FASTEST_CHECKS - 1));
    return mean;
}

bool reading_heed_checks(Reading *reading, double baseline, LinearChecks checks)
{
    if (checks.count < FASTEST_CHECKS)
        return true;
    double variance = 0, plain = mean_of_fastest(checks.plain, checks.count, &variance);
    double patched = mean_of_fastest(checks.baseline, checks.count, &variance);
    double variant = mean_of_fastest(checks.variant, checks.count, &variance);
    double whole = plain + fmax(baseline - patched, 0), saved = patched - variant;

    if (fabs(baseline - patched) > UNACCOUNTED_PART * baseline)
        return true;
    if (variant > BURDENED_FACTOR * plain)
        return false;
    if ((saved - 2 * sqrt(variance)) / whole > reading->gain) {
        reading->gain = reading->cold_gain = saved / whole;
        reading->gain_error = sqrt(variance) / whole;
    }
    return true;
}

// The time that eviction adds, and the variant takes away again, is spent in the scope.
static Reading when_cold(Reading reading)
{
    if (reading.cold_gain > reading.gain)
        reading.scope = 1 - (1 - reading.scope) * (1 - reading.cold_gain) / (1 - reading.gain);
    reading.gain = reading.cold_gain;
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
    g_autoptr(GArray) evicted = g_array_copy((GArray *)readings);

    for (guint i = 0; i < evicted->len; i++)
        g_array_index(evicted, Reading, i) = when_cold(g_array_index(readings, Reading, i));
    Saving warm = extrapolate(readings, run_scope, run_scope_error);
    Saving cold = extrapolate(evicted, run_scope, run_scope_error);

    return (Saving){ fmin(warm.low, cold.low), fmax(warm.high, cold.high) };
}

Saving reading_widen(Saving saving)
{
    double middle = (saving.low + saving.high) / 2;
    double margin =
        hypot(saving.high - middle, fmin(VARIANT_ERROR_PART * middle, MOST_VARIANT_ERROR));

    return (Saving){ fmax(middle - margin, 0), fmin(middle + margin, 1) };
}
