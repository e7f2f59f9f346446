#include "prove/series.h"

#include "analysis/explain/verdict.h"

#include <math.h>

// Two snapshots that agree are enough. More than four narrow a range by less than reading_widen()
// adds, unless the run has phases that differ so much that four give no result.
#define LEAST_READINGS 2
#define MOST_READINGS 4
#define MOST_SCATTERED_READINGS 12
// Snapshots that it may try for each reading, since some do not reach the instruction.
#define TRIES_PER_READING 4
// Precision is counted in points of the run, so a small finding needs less of it: one reading for
// each so much of the run that it holds.
#define SHARE_PER_READING 0.05
// Beside one that is so many times larger, a finding gets only one reading.
#define MINOR_FACTOR 7
#define FEW_SAMPLES 20  // under a millisecond
#define MOST_FAILURES 3 // beyond its readings; the first may be bad luck
// A snapshot is of use if it spends at least this part of the run's share in the scope.
#define LEAST_PRESENCE 0.33
// A range is narrow enough within this part of its upper end, or within so much of the run.
#define PRECISE_PART 0.15
#define PRECISE_SHARE 0.04
#define WIDEST_PRECISE 0.08 // reading_widen() then makes it about 20 points
// Training usually understates by a fifth. But it leaves data in the second-level cache, and so can
// show that a branch hides other waits, which a linear trace does not have.
#define CONTRADICTION_FACTOR 3

static unsigned readings_deserved(const Candidate *candidate)
{
    if (candidate->location || candidate->is_next_suspect)
        return MOST_READINGS;
    double share = candidate_blame(candidate);

    if (MINOR_FACTOR * share < ((const Finding *)candidate->report->findings->pdata[0])->share)
        return 1;
    return (unsigned)CLAMP(ceil(share / SHARE_PER_READING), 1, MOST_READINGS);
}

Series *series_new(const Candidate *candidate, const Remedy *remedy)
{
    Series *series = g_new(Series, 1);

    *series = (Series){ candidate, remedy, .readings = g_array_new(false, false, sizeof(Reading)) };
    series->most_readings = readings_deserved(candidate);
    series->by_landing = remedy_is_by_landing(remedy, candidate);
    series->reference = remedy_reference(remedy, candidate);
    series->own_part = remedy_own_part(remedy, candidate);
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

static Saving saving_of(const Series *series)
{
    return reading_extrapolate(series->readings, series->reference->share * series->own_part,
                               series->reference->share_error * series->own_part);
}

// A linear trace changes more than training does, so it may only improve on a gain that is there.
bool series_contradicts(const Series *whole, const Series *partial)
{
    return whole->remedy->id == partial->remedy->id && !whole->partial && partial->partial &&
           whole->readings->len && partial->readings->len &&
           CONTRADICTION_FACTOR * saving_of(whole).high < saving_of(partial).low;
}

static VerdictFacts facts_of(const Series *series, Saving saving)
{
    const Candidate *candidate = series->candidate;

    return (VerdictFacts){
        .low = saving.low,
        .high = saving.high,
        .blame = candidate_blame(candidate),
        .bar = verdict_bar(candidate->report, candidate->finding, candidate->site),
        .partial = series->partial,
        .real_fix = series->remedy->real_fix,
    };
}

bool series_is_done(const Series *series)
{
    if (series->outdone || series->readings->len + series->too_tight >= series->most_readings ||
        series->tries >= TRIES_PER_READING * series->most_readings ||
        series->failures >= MOST_FAILURES + series->readings->len)
        return true;
    if (series->readings->len < LEAST_READINGS)
        return false;
    Saving saving = saving_of(series);

    return verdict_of(facts_of(series, saving)).is_final ||
           saving.high - saving.low <=
               CLAMP(PRECISE_PART * saving.high, PRECISE_SHARE, WIDEST_PRECISE);
}

static bool is_present(const Series *series, const Trial *trial)
{
    double error,
        share = loaded_share(trial->loaded, trial->scope, trial->bias, UINT64_MAX, &error);

    return share > 0 && share >= LEAST_PRESENCE * series->reference->share;
}

static void note_problem(Series *series, ExperimentProblem problem)
{
    bool diverged = problem == PROBLEM_DIVERGED || problem == PROBLEM_UNREPEATABLE;

    if (diverged || !series->diverged)
        series->problem = problem;
    series->diverged |= diverged;
    series->failures += problem != PROBLEM_TOO_FEW;
    series->too_tight += problem == PROBLEM_TOO_TIGHT;
}

static void note_absence(Series *series, const LoadedSnapshot *loaded)
{
    bool is_short = loaded->samples->len < FEW_SAMPLES;

    series->excess_of_short += is_short ? 1 : -1;
    if (is_short)
        series->short_ending = loaded_ending(loaded, &loaded->native);
}

static ExperimentProblem run_trial(const Series *series, const Trial *trial, Reading *reading)
{
    switch (series->remedy->method) {
    case METHOD_DIRECT_CALLS:
        return trial_direct_calls(trial, reading);
    case METHOD_TRAIN:
        return trial_training(trial, series->by_landing, reading);
    case METHOD_LINEAR:
        return trial_linear(trial, reading);
    default:
        return trial_patched(trial, reading);
    }
}

void series_add(Series *series, Reading reading)
{
    guint count = g_array_append_val(series->readings, reading)->len;

    if (count >= MOST_READINGS && count < MOST_SCATTERED_READINGS &&
        verdict_of(facts_of(series, saving_of(series))).problem == PROBLEM_NOISY)
        series->most_readings = count + 1;
}

void series_try(Series *series, LoadedSnapshot *loaded, uint64_t deadline_ns)
{
    const Candidate *candidate = series->candidate;
    Trial trial = { loaded, .deadline_ns = deadline_ns,
                    .machine = &candidate->report->profile->machine,
                    .misses = remedy_is_for_misses(series->remedy) };
    Reading reading;

    series->tries++;
    if (!loaded_locate(loaded->replay->snapshot, candidate->report->profile, candidate->site,
                       &trial.bias)) {
        if (loaded->replay->snapshot->cut_short && !series->problem)
            series->problem = PROBLEM_CUT_SHORT;
        return;
    }
    g_autoptr(GHashTable) scope =
        candidate_scope_in(candidate, series->reference, loaded->replay->snapshot, trial.bias);

    trial.scope = scope;
    if (!is_present(series, &trial)) {
        note_absence(series, loaded);
        return;
    }
    g_autoptr(Patch) patch = remedy_patch(series->remedy, candidate, trial.bias);

    if (candidate->line) {
        trial.work = (LineWork){ candidate->line, trial.bias,
                                 hotspot_is_library_call(candidate->group->hotspot) };
        trial.work_part = MIN(candidate_blame(candidate) / series->reference->share, 1);
    }
    trial.patch = patch;
    trial.runtime_addr =
        profile_site(candidate->report->profile, candidate->site)->elf_addr + trial.bias;
    if (!series_advances(series))
        loaded_sample_fully(loaded);
    ExperimentProblem problem = run_trial(series, &trial, &reading);

    if (!problem && reading.too_tight)
        problem = PROBLEM_TOO_TIGHT;
    if (problem)
        note_problem(series, problem);
    else
        series_add(series, reading);
}

// A range that comes with a problem is never shown, but it keeps other variants from acquitting.
static void add_readings(const Series *series, Experiment *result)
{
    Saving saving = saving_of(series);

    Verdict verdict = verdict_of(facts_of(series, saving));

    result->problem = verdict.problem;
    if (verdict.drops_range)
        return;
    saving = reading_widen(saving);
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
                          .remedy = series->remedy->id,
                          .loop_share = series->reference == &series->candidate->binary
                                            ? 0
                                            : MIN(series->candidate->around.share, 1) };

    if (series->too_tight && series->too_tight >= series->readings->len) {
        result.problem = PROBLEM_TOO_TIGHT;
    } else if (series->contradicted) {
        result.problem = PROBLEM_NOISY;
    } else if (series->readings->len) {
        add_readings(series, &result);
    } else {
        result.problem = series->problem
                             ?: series->excess_of_short > 0 ? series->short_ending
                                                            : PROBLEM_TOO_FEW;
    }
    return result;
}
