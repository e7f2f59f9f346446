// Times code that the branch predictor has been trained on against code that is new to it.
#include "prove/timing/walk.h"

#include <math.h>

// A stretch must have few enough mispredictions for the predictor to learn them all. One that is
// sampled cannot be as short, nor have as many lessons, or there would be too few samples.
#define TIMED_STRETCH_NS 12000.0
#define TIMED_LESSONS 20
#define SAMPLED_STRETCH_NS 25000.0
#define SAMPLED_LESSONS 7
// The scatter between stretches is about a third of their time. The least give an error near a
// tenth, and enough of them a few percent.
#define LEAST_STRETCHES 10
#define ENOUGH_CALM_STRETCHES 90
#define LEAST_SAMPLES 20      // in the scope, whose share is then known to about a fifth
#define PATIENT_STRETCHES 100 // that it waits for those, even past its deadline

enum { TRAINED, UNTRAINED };
// A run of nothing, the lessons, and then each cold copy after the trained copy.
enum { EMPTY_RUN, PAIRED_RUNS = 2 * WALK_COLD_COPIES, MOST_RUNS = 1 + TIMED_LESSONS + PAIRED_RUNS };

// Sums over the stretches that were compared: nanoseconds, or else samples in the scope.
typedef struct {
    double cost[2], squared_gains, count;
} Compared;

typedef struct {
    Walk walk;
    bool by_landing;
    uint64_t empty_ns; // what it takes to start and stop a run
    uint64_t executions;
    Compared all, calm; // only timed stretches count as calm
} Training;

// Sampling spoils a timing, so a timed trial samples only some stretches. It cannot use the
// loaded snapshot's native run, because its stretches are those where the branch runs most.
static bool is_sampled(const Training *training)
{
    return training->by_landing || training->walk.stretches % 2;
}

static double cost_of(Training *training, const PatchRun *pairs, size_t side)
{
    uint64_t least_ns = UINT64_MAX;
    double in_scope = 0;

    for (const PatchRun *run = pairs + side; run < pairs + PAIRED_RUNS; run += 2) {
        least_ns = MIN(least_ns, run->outcome.elapsed_ns);
        in_scope += walk_samples_in_scope(&training->walk, run);
        if (side == UNTRAINED)
            walk_count_samples(&training->walk, run);
    }
    return training->by_landing ? in_scope : (double)(least_ns - MIN(training->empty_ns, least_ns));
}

static void add_costs(Compared *compared, double trained, double untrained)
{
    compared->cost[TRAINED] += trained;
    compared->cost[UNTRAINED] += untrained;
    compared->squared_gains += pow(untrained - trained, 2);
    compared->count++;
}

static void tally(Training *training, const PatchRun *pairs)
{
    double trained = cost_of(training, pairs, TRAINED),
           untrained = cost_of(training, pairs, UNTRAINED);

    if (is_sampled(training) != training->by_landing)
        return;
    add_costs(&training->all, trained, untrained);
    if (!training->by_landing && training->walk.trial->loaded->replay->was_calm)
        add_costs(&training->calm, trained, untrained);
    training->executions += pairs->executions;
}

static ExperimentProblem compare_copies(void *context)
{
    Training *training = context;
    size_t first_pair = 1 + (training->by_landing ? SAMPLED_LESSONS : TIMED_LESSONS);
    size_t count = first_pair + PAIRED_RUNS;
    PatchRun runs[MOST_RUNS];

    for (size_t i = 0; i < count; i++) {
        bool paired = i >= first_pair;

        runs[i] = (PatchRun){ paired && (i - first_pair) % 2 ? 1 + (i - first_pair) / 2 : 0,
                              i == EMPTY_RUN ? 0 : training->walk.probe.executions,
                              .limit_ns = WALK_LIMIT_NS,
                              .sample_ns = paired && is_sampled(training) ? WALK_SAMPLE_NS : 0 };
    }
    ExperimentProblem problem = walk_run(&training->walk, runs, count);

    if (problem)
        return problem;
    training->empty_ns = MIN(training->empty_ns, runs[EMPTY_RUN].outcome.elapsed_ns);
    if (training->walk.stretches >= WALK_WARM_UP_STRETCHES)
        tally(training, runs + first_pair);
    return PROBLEM_NONE;
}

static Reading reading_of(const Training *training)
{
    const Compared *sums =
        training->calm.count >= LEAST_STRETCHES ? &training->calm : &training->all;
    double gain = sums->cost[UNTRAINED] - sums->cost[TRAINED];
    double whole = training->by_landing ? training->walk.samples : sums->cost[UNTRAINED];
    double scatter = fmax(sums->squared_gains - gain * gain / sums->count, 0);
    double scope_error, scope = walk_scope(&training->walk, &scope_error);

    return (Reading){
        .gain = gain / whole,
        .gain_error = sqrt(scatter) / whole,
        .cold_gain = gain / whole,
        .scope = scope,
        .scope_error = training->by_landing ? 0 : scope_error,
        .executions = training->executions,
    };
}

static bool has_enough(const Training *training, int taken)
{
    const Walk *walk = &training->walk;

    if (taken < 2 * LEAST_STRETCHES ||
        (walk->samples_in_scope < LEAST_SAMPLES && taken < PATIENT_STRETCHES))
        return false;
    return clock_now_ns() >= walk->trial->deadline_ns ||
           training->calm.count >= ENOUGH_CALM_STRETCHES;
}

ExperimentProblem trial_training(const Trial *trial, bool by_landing, Reading *reading)
{
    Training training = { walk_start(trial, by_landing ? SAMPLED_STRETCH_NS : TIMED_STRETCH_NS),
                          by_landing, .empty_ns = UINT64_MAX };
    ExperimentProblem problem = PROBLEM_NONE;

    for (int taken = 0; !problem && !has_enough(&training, taken); taken++)
        problem = walk_step(&training.walk, compare_copies, &training);
    walk_clear(&training.walk);
    if (training.walk.stretches < LEAST_STRETCHES ||
        training.walk.samples_in_scope < LEAST_SAMPLES || training.all.cost[UNTRAINED] <= 0)
        return problem ?: PROBLEM_TOO_FEW;
    *reading = reading_of(&training);
    return PROBLEM_NONE;
}
