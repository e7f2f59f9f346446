// Times a patched variant against its baseline, in A/B runs of alternating slices.
#include "prove/timing/trial.h"

#include <math.h>

// Starting and stopping a run takes some microseconds, which is a few percent of this.
#define SLICE_NS 100000
#define MOST_SLICES MIN(CROSSOVER_MAX_SLICES, REPLAY_MAX_RUNS - 2)
#define LEAST_ROUNDS 3 // as crossover_judge() needs
// A cheap instruction must not wait for its stream, so a slice's records are read into the
// second-level cache first. That would push out the very data that a variant against misses is
// about.
#define SLICE_STREAM_BYTES (UINT64_C(384) << 10)
#define TIGHT_STREAM_BYTES (UINT64_C(4) << 20)
#define MOST_COPIES 32768 // of 1 KiB each, they fill the bulk bytes
// A patch may add this much to an execution, and so be what keeps a gain small.
#define TIGHT_NS 4
#define SMALL_GAIN 0.05
// A gain so large shows without slices, which cancel the machine's noise.
#define LARGE_GAIN 0.15

static const Pass passes[] = { PASS_COUNT, PASS_RECORD, PASS_BASELINE, PASS_VARIANT };

typedef struct {
    InstalledPatch *installed;
    bool misses;       // as in Trial
    ReplayLines lines; // of the changed instructions, if they miss
    uint64_t executions;
    ReplayRun reference;
    size_t slice_count;
    size_t calm_rounds;
    bool disturbed;  // in this round
    double empty_ns; // what it takes to start and stop a slice
} AbRun;

// Each of two slices needs a page of the stream.
static TrialBounds bounds_of(const Trial *trial)
{
    uint64_t stride = trial->patch->stride;
    uint64_t most = LOADED_STREAM_BYTES / stride;

    return (TrialBounds){ 2 * STUB_PAGE_SIZE / stride,
                          trial->patch->kind == VARIANT_COPY ? MOST_COPIES : most, SLICE_NS };
}

// A long replay leaves the program's data where the run had it. But a loop that would outrun the
// stream is so tight that it must have a short one, which stays in the third-level cache.
static ExperimentProblem choose_length(const Trial *trial, AbRun *ab)
{
    TrialBounds bounds = bounds_of(trial);
    ExperimentProblem problem = trial_count_executions(ab->installed, bounds, &ab->executions);

    if (!ab->misses && ab->executions + 1 >= bounds.most_executions)
        ab->executions = MIN(ab->executions, TIGHT_STREAM_BYTES / trial->patch->stride);
    return problem;
}

static uint64_t stream_pages(const AbRun *ab)
{
    return ab->executions * ab->installed->patch->stride / STUB_PAGE_SIZE;
}

static bool ends_alike(const AbRun *ab, const PatchRun *run)
{
    bool with_flags = !variant_drops_flags(ab->installed->patch->kind);

    return run->complete &&
           registers_equal(run->outcome.registers, ab->reference.registers, with_flags) &&
           (!(run->flags & RUN_DIGEST) || run->outcome.digest == ab->reference.digest);
}

static size_t slices_for(const AbRun *ab, uint64_t elapsed_ns)
{
    uint64_t pages = stream_pages(ab);
    uint64_t wanted = MAX(elapsed_ns / SLICE_NS, pages * STUB_PAGE_SIZE / SLICE_STREAM_BYTES + 2);

    return 2 * CLAMP(MIN(wanted, pages) / 2, 1, MOST_SLICES / 2);
}

// A digest reads the access log, which only a whole recording pass has filled.
static ExperimentProblem verify(AbRun *ab)
{
    static const Pass order[] = { PASS_RECORD, PASS_RECORD, PASS_BASELINE, PASS_VARIANT };

    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        PatchRun run = { order[i], ab->executions, .limit_ns = TRIAL_LIMIT_NS,
                         .flags = i            ? RUN_DIGEST
                                  : ab->misses ? RUN_SURVEY
                                               : 0 };

        if (!installed_run(ab->installed, &run, 1))
            return ab->installed->problem;
        if (run.flags & RUN_SURVEY)
            ab->lines = run.outcome.lines;
        if (order[i] == PASS_RECORD)
            ab->reference = run.outcome;
        if (!ends_alike(ab, &run))
            return order[i] == PASS_VARIANT ? PROBLEM_DIVERGED : PROBLEM_UNREPEATABLE;
        if (order[i] == PASS_BASELINE)
            ab->slice_count = slices_for(ab, run.outcome.elapsed_ns);
    }
    return PROBLEM_NONE;
}

// A last slice of no executions times the starting and stopping.
static ExperimentProblem run_slices(AbRun *ab, uint32_t flags, size_t first_side, double ns[][2])
{
    uint64_t per_page = STUB_PAGE_SIZE / ab->installed->patch->stride;
    size_t count = ab->slice_count;
    uint64_t warm_bytes = MIN(stream_pages(ab) / count * STUB_PAGE_SIZE, 2 * SLICE_STREAM_BYTES);
    PatchRun slices[MOST_SLICES + 1];

    for (size_t i = 0; i <= count; i++)
        slices[i] = (PatchRun){ PASS_BASELINE + (first_side + i) % 2,
                                ab->executions,
                                stream_pages(ab) * (count - MIN(i + 1, count)) / count * per_page,
                                i < count && count > 1 && !ab->misses ? warm_bytes : 0,
                                TRIAL_LIMIT_NS,
                                .flags = i ? RUN_CONTINUE : flags };
    if (!installed_run(ab->installed, slices, count + 1))
        return ab->installed->problem;
    ab->disturbed |= !ab->installed->loaded->replay->was_calm;
    ab->empty_ns = fmin(ab->empty_ns, (double)slices[count].outcome.elapsed_ns);
    for (size_t i = 0; i < count; i++) {
        if (!slices[i].complete)
            return PROBLEM_DIVERGED;
        ns[i][(first_side + i) % 2] = (double)slices[i].outcome.elapsed_ns;
    }
    return ends_alike(ab, &slices[count - 1]) ? PROBLEM_NONE : PROBLEM_DIVERGED;
}

// The cost of starting and stopping is best known after the last round.
static void settle_round(const AbRun *ab, double ns[][2])
{
    for (size_t side = 0; side < 2; side++) {
        for (size_t slice = 0; slice < ab->slice_count; slice++)
            ns[slice][side] = fmax(ns[slice][side] - ab->empty_ns, 1);
    }
}

static double gain_in_round(const AbRun *ab, double ns[][2])
{
    double totals[2] = { 0 };

    settle_round(ab, ns);
    for (size_t slice = 0; slice < ab->slice_count; slice++) {
        totals[0] += ns[slice][0];
        totals[1] += ns[slice][1];
    }
    return 1 - totals[1] / totals[0];
}

// The variant of a read-modify-write loses stores that a baseline's slice may go on to read. And
// where a variant ends many misses, each side's slices push the other's data out of the caches.
static ExperimentProblem choose_slices(AbRun *ab)
{
    double ns[MOST_SLICES][2] = { 0 };

    if ((ab->misses || ab->installed->patch->kind == VARIANT_HIT) &&
        (run_slices(ab, 0, 1, ns) ||
         (ab->misses && (run_slices(ab, 0, 0, ns) || gain_in_round(ab, ns) >= LARGE_GAIN))))
        ab->slice_count = 1;
    return ab->installed->problem;
}

// An uncut side runs twice, and so is timed with the caches as it leaves them itself.
static ExperimentProblem run_turn(AbRun *ab, uint32_t flags, size_t first_side, double ns[][2])
{
    ExperimentProblem problem =
        ab->slice_count == 1 ? run_slices(ab, 0, first_side, ns) : PROBLEM_NONE;

    return problem ?: run_slices(ab, flags, first_side, ns);
}

// The faster half of the rounds counts, so half of the places are kept for calm ones.
static ExperimentProblem add_round(AbRun *ab, uint32_t flags, Crossover *crossover)
{
    double(*ns)[2] = crossover->ns[crossover->round_count];

    ab->disturbed = false;
    ExperimentProblem problem = run_turn(ab, flags, 0, ns) ?: run_turn(ab, flags, 1, ns);

    ab->calm_rounds += !ab->disturbed;
    crossover->round_count += !ab->disturbed || crossover->round_count < CROSSOVER_MAX_ROUNDS / 2;
    return problem;
}

static bool has_enough(const AbRun *ab, const Crossover *crossover, uint64_t deadline_ns)
{
    if (crossover->round_count < LEAST_ROUNDS)
        return false;
    return crossover->round_count == CROSSOVER_MAX_ROUNDS || clock_now_ns() >= deadline_ns ||
           (ab->calm_rounds >= MAX(LEAST_ROUNDS, crossover->round_count / 2) &&
            crossover_judge(crossover).error <= CROSSOVER_SMALL_ERROR);
}

static ExperimentProblem time_rounds(AbRun *ab, uint32_t flags, uint64_t deadline_ns,
                                     CrossoverResult *result)
{
    Crossover crossover = { .slice_count = ab->slice_count };

    ab->calm_rounds = 0;
    while (!has_enough(ab, &crossover, deadline_ns)) {
        ExperimentProblem problem = add_round(ab, flags, &crossover);

        if (problem)
            return problem;
    }
    for (size_t i = 0; i < crossover.round_count; i++)
        settle_round(ab, crossover.ns[i]);
    *result = crossover_judge(&crossover);
    return PROBLEM_NONE;
}

// Here the variant is the program's own code, so the time that the baseline adds is a part of that.
static CrossoverResult as_added_time(CrossoverResult result)
{
    double own = 1 - result.gain;

    return (CrossoverResult){ result.gain / own, result.error / (own * own),
                              result.baseline_ns * own };
}

// A slow instruction hides the patch's own work, and the variant lays it bare. Where the variant
// gains little, something else sets the pace of both. Misses hide none: the patch's instructions
// take room in the window that overlaps them, and so slow the baseline too.
static double hidden_gain(const Trial *trial, CrossoverResult result, uint64_t executions)
{
    double patch_ns =
        (double)executions * patch_own_cycles(trial->patch) / trial->machine->clock_ghz;

    return CLAMP(patch_ns / result.baseline_ns, 0, fmax(result.gain, 0));
}

ExperimentProblem trial_patched(const Trial *trial, Reading *reading)
{
    g_autoptr(InstalledPatch) installed =
        installed_new(trial->loaded, trial->patch, passes, G_N_ELEMENTS(passes));
    AbRun ab = { installed, trial->misses, .empty_ns = INFINITY };
    ExperimentProblem problem = choose_length(trial, &ab) ?: verify(&ab) ?: choose_slices(&ab);
    double memory_bytes = (double)trial->loaded->replay->snapshot->entries->len * STUB_PAGE_SIZE;
    CacheState state = ab.misses
                           ? reading_cache_state(ab.lines, trial->machine->l3_bytes, memory_bytes)
                           : CACHE_WARM;
    bool evicts = state != CACHE_WARM;
    uint64_t halfway_ns = trial->deadline_ns / 2 + clock_now_ns() / 2;
    CrossoverResult warm = { 0 }, cold = { 0 };

    if (problem ||
        (problem = time_rounds(&ab, 0, evicts ? halfway_ns : trial->deadline_ns, &warm)) ||
        (evicts && (problem = time_rounds(&ab, RUN_EVICT, trial->deadline_ns, &cold))))
        return problem;
    if (trial->patch->kind == VARIANT_SINGLE)
        warm = as_added_time(warm);
    problem = trial_read(trial, warm, ab.executions, reading);
    reading->cold_gain = evicts ? cold.gain : warm.gain;
    if (trial->patch->kind != VARIANT_SINGLE && !ab.misses)
        reading->hidden_gain = hidden_gain(trial, warm, ab.executions);
    reading->too_tight =
        !ab.misses && warm.gain < SMALL_GAIN && warm.baseline_ns < TIGHT_NS * (double)ab.executions;
    if (state == CACHE_COLD)
        *reading = reading_when_cold(*reading);
    return problem;
}
