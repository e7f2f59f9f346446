#include "prove/series.h"

#include "analysis/explain/saving.h"

#include <math.h>

#define LEAST_WINDOWS 3
#define MOST_WINDOWS 6
// A finding with less than this part of the first one's share is not worth so much time.
#define MINOR_PART 0.15
#define MINOR_WINDOWS 2
#define FEW_SAMPLES 20
#define MOST_DIVERGENCES 2
// A window is of use if it spends at least this part of the run's share in the scope.
#define LEAST_PRESENCE 0.33
// A range is narrow enough within this part of its upper end, or within so much of the run.
#define PRECISE_PART 0.08
#define PRECISE_SHARE 0.01
#define VAGUE_SHARE 0.05
// A replay's pages lie elsewhere in physical memory, so they can conflict where the run's did not.
#define MOST_MISS_FACTOR 2
#define MISS_SLACK 0.02

static bool is_minor(const Candidate *candidate)
{
    return !candidate->location &&
           candidate->finding->share <
               MINOR_PART * ((const Finding *)candidate->report->findings->pdata[0])->share;
}

Series *series_new(const Candidate *candidate, const Remedy *remedy)
{
    Series *series = g_new(Series, 1);

    *series = (Series){ candidate, remedy, .readings = g_array_new(false, false, sizeof(Reading)) };
    series->most_windows = is_minor(candidate) ? MINOR_WINDOWS : MOST_WINDOWS;
    series->by_landing = remedy_is_by_landing(remedy, candidate);
    series->partial = remedy_is_partial(remedy, candidate);
    return series;
}

void series_free(Series *series)
{
    g_array_unref(series->readings);
    g_free(series);
}

bool series_advances(const Series *series)
{
    return series->remedy->method >= METHOD_TRAIN;
}

static const Yardstick *yardstick_of(const Series *series)
{
    return series->by_landing ? &series->candidate->landing : &series->candidate->around;
}

static Saving saving_of(const Series *series)
{
    const Yardstick *yardstick = yardstick_of(series);
    double part = remedy_own_part(series->remedy, series->candidate);

    return reading_extrapolate(series->readings, yardstick->share * part,
                               yardstick->share_error * part);
}

static double blame_of(const Series *series)
{
    return series->candidate->finding ? series->candidate->finding->share : 0;
}

static double bar_of(const Series *series)
{
    const Candidate *candidate = series->candidate;

    return saving_bar(candidate->report, candidate->finding, candidate->site);
}

bool series_is_done(const Series *series)
{
    if (series->readings->len + series->too_tight >= series->most_windows ||
        series->divergences >= MOST_DIVERGENCES + series->readings->len)
        return true;
    if (series->readings->len < MINOR_WINDOWS)
        return false;
    Saving saving = saving_of(series);

    if (series->partial && (saving.low + saving.high) / 2 <= blame_of(series) / 3 &&
        series->remedy->method != METHOD_ENLARGE)
        return true;
    return series->readings->len >= LEAST_WINDOWS &&
           saving.high - saving.low <= fmax(PRECISE_PART * saving.high, PRECISE_SHARE);
}

static bool is_present(const Series *series, const Stage *stage, uint64_t bias)
{
    const Yardstick *yardstick = yardstick_of(series);
    double error, share = stage_share(stage, yardstick->sites, bias, UINT64_MAX, &error);

    return share > 0 && share >= LEAST_PRESENCE * yardstick->share;
}

static void note_problem(Series *series, const char *problem)
{
    bool diverged =
        g_str_equal(problem, TRIAL_DIVERGED) || g_str_equal(problem, TRIAL_UNREPEATABLE);

    if (diverged || !series->divergences)
        series->problem = problem;
    series->divergences += diverged;
    series->too_tight += g_str_equal(problem, TRIAL_TOO_TIGHT);
}

static void note_absence(Series *series, const Stage *stage)
{
    bool is_short = stage->samples->len < FEW_SAMPLES;

    series->excess_of_short += is_short ? 1 : -1;
    if (is_short)
        series->short_ending = stage_ending(stage, &stage->native);
}

static const char *run_trial(const Series *series, const Trial *trial, Reading *reading)
{
    switch (series->remedy->method) {
    case METHOD_ENLARGE:
        return trial_enlarge(trial, reading);
    case METHOD_TRAIN:
        return trial_train(trial, series->by_landing, reading);
    case METHOD_STRAIGHT:
        return trial_straighten(trial, reading);
    default:
        return trial_time(trial, reading);
    }
}

void series_try(Series *series, Stage *stage, uint64_t deadline_ns)
{
    const Candidate *candidate = series->candidate;
    Trial trial = { stage, .scope = yardstick_of(series)->sites, .deadline_ns = deadline_ns,
                    .misses = remedy_is_for_misses(series->remedy) };
    Reading reading;

    if (!stage_locate(stage->replay->window, candidate->report->profile, candidate->site,
                      &trial.bias)) {
        if (stage->replay->window->cut_short && !series->problem)
            series->problem = STAGE_CUT_SHORT;
        return;
    }
    if (!is_present(series, stage, trial.bias)) {
        note_absence(series, stage);
        return;
    }
    g_autoptr(Patch) patch = remedy_patch(series->remedy, candidate, trial.bias);

    trial.patch = patch;
    stage_survey_fully(stage);
    const char *problem = run_trial(series, &trial, &reading);

    if (problem)
        note_problem(series, problem);
    else
        g_array_append_val(series->readings, reading);
}

// Huge pages are a real fix and no stand-in for one, so their gain is right however small. But it
// must not acquit: under a hypervisor they may leave most page walks in place.
static bool gains_little(const Series *series, Saving saving)
{
    return saving.high < bar_of(series) ||
           (series->remedy->method != METHOD_ENLARGE && saving.low <= blame_of(series) / 3);
}

static const char *doubt_about(const Series *series, Saving saving)
{
    double share = blame_of(series);

    if (remedy_is_for_misses(series->remedy) && saving.low > 0 &&
        (saving.low + saving.high) / 2 >
            MOST_MISS_FACTOR * candidate_blame_around(series->candidate, series->remedy->causes) +
                MISS_SLACK)
        return "the replay lost far more time to misses than the run's samples show";
    if (saving.low < saving.high / 4 && saving.high - saving.low > fmax(share, VAGUE_SHARE))
        return "the timings were too noisy";
    if (series->partial && gains_little(series, saving))
        return "the variant gained little, but it may leave most of the cost in place";
    return NULL;
}

// A range that comes with a problem is never shown, but it keeps other variants from acquitting.
static void add_readings(const Series *series, Experiment *result)
{
    Saving saving = saving_of(series);

    result->problem = doubt_about(series, saving);
    if (result->problem && series->partial && (saving.low + saving.high) / 2 < bar_of(series))
        return;
    result->low = saving.low;
    result->high = saving.high;
    result->windows = series->readings->len;
    for (guint i = 0; i < series->readings->len; i++)
        result->executions += g_array_index(series->readings, Reading, i).executions;
}

Experiment series_result(const Series *series)
{
    Experiment result = { .site = series->candidate->site,
                          .location = series->candidate->location,
                          .variant = series->remedy->name };

    if (series->too_tight && series->too_tight >= series->readings->len) {
        result.problem = TRIAL_TOO_TIGHT;
        result.high = 1;
    } else if (series->readings->len) {
        add_readings(series, &result);
    } else {
        result.problem = series->problem
                             ?: series->excess_of_short > 0 ? series->short_ending
                                                            : TRIAL_TOO_FEW;
    }
    return result;
}
