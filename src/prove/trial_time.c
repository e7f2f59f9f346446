#include "base/clock.h"
#include "prove/crossover.h"
#include "prove/sprint.h"

#include <math.h>

#define SPAN_NS (10 * NS_PER_MS)
// Far more than a recording pass needs. A variant that takes longer has gone astray.
#define LIMIT_NS (25 * SPAN_NS)
#define LEAST_SPAN_NS 100000
#define MOST_LEGS MIN(CROSSOVER_MAX_LEGS, REPLAY_MAX_RUNS - 2)
#define LEG_NS 100000
#define LEAST_ROUNDS 3
// A cheap instruction must not wait for its stream, so a leg's records should fit the second-level
// cache. Misses need a long run instead, or their own lines would stay in the third.
#define LEG_STREAM_BYTES (UINT64_C(384) << 10)
#define CACHED_STREAM_BYTES (UINT64_C(4) << 20)
#define MOST_COPIES 32768
// A second-level cache delivers twice this or more, so a slower variant did not wait for its
// stream.
#define BUSY_BYTES_PER_NS 16
// A patch may add this much to an execution, and so be what keeps a gain small.
#define TIGHT_NS 4
#define SMALL_GAIN 0.05

static const Pass passes[] = { PASS_COUNT, PASS_RECORD, PASS_BASELINE, PASS_VARIANT };

typedef struct {
    Rig *rig;
    uint64_t executions;
    ReplayRun reference;
    size_t leg_count;
    bool disturbed;  // in this round
    double empty_ns; // what it takes to start and stop a leg
} PairedRun;

static uint64_t most_executions(const Trial *trial)
{
    if (trial->patch->kind == VARIANT_COPY)
        return MOST_COPIES;
    return (trial->misses ? STAGE_STREAM_BYTES : CACHED_STREAM_BYTES) / trial->patch->stride;
}

static uint64_t stream_pages(const PairedRun *bout)
{
    return bout->executions * bout->rig->patch->stride / STUB_PAGE_SIZE;
}

// The last execution that began may not have ended, so it is left out.
static const char *count_executions(PairedRun *bout, uint64_t most)
{
    RigRun run = { PASS_COUNT, most, .limit_ns = SPAN_NS };

    for (int i = 0; i < 2; i++) {
        if (!rig_run(bout->rig, &run, 1))
            return bout->rig->problem;
    }
    bout->executions = run.begun ? run.begun - 1 : 0;
    bool lasted = run.complete || run.outcome.elapsed_ns >= SPAN_NS;

    if (stream_pages(bout) >= 2 && (lasted || run.outcome.elapsed_ns >= LEAST_SPAN_NS))
        return NULL;
    return lasted ? TRIAL_TOO_FEW : stage_ending(bout->rig->stage, &run.outcome);
}

static bool ends_alike(const PairedRun *bout, const RigRun *run)
{
    StubRegisters registers = run->outcome.registers;

    if (variant_drops_flags(bout->rig->patch->kind))
        registers.rflags = bout->reference.registers.rflags;
    return run->complete && !memcmp(&registers, &bout->reference.registers, sizeof registers) &&
           (!(run->flags & RUN_DIGEST) || run->outcome.digest == bout->reference.digest);
}

static size_t legs_for(const PairedRun *bout, uint64_t elapsed_ns)
{
    uint64_t pages = stream_pages(bout);
    uint64_t wanted = MAX(elapsed_ns / LEG_NS, pages * STUB_PAGE_SIZE / LEG_STREAM_BYTES + 2);

    return 2 * CLAMP(MIN(wanted, pages) / 2, 1, MOST_LEGS / 2);
}

// A digest reads the access log, which only a whole recording pass has filled.
static const char *verify(PairedRun *bout)
{
    static const Pass order[] = { PASS_RECORD, PASS_RECORD, PASS_BASELINE, PASS_VARIANT };

    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        RigRun run = { order[i], bout->executions, .limit_ns = LIMIT_NS,
                       .flags = i ? RUN_DIGEST : 0 };

        if (!rig_run(bout->rig, &run, 1))
            return bout->rig->problem;
        if (order[i] == PASS_RECORD)
            bout->reference = run.outcome;
        if (!ends_alike(bout, &run))
            return order[i] == PASS_VARIANT ? TRIAL_DIVERGED : TRIAL_UNREPEATABLE;
        if (order[i] == PASS_BASELINE)
            bout->leg_count = legs_for(bout, run.outcome.elapsed_ns);
    }
    return NULL;
}

// A last leg of no executions times the starting and stopping.
static const char *run_legs(PairedRun *bout, uint32_t flags, size_t first_side, double ns[][2])
{
    uint64_t per_page = STUB_PAGE_SIZE / bout->rig->patch->stride;
    size_t count = MAX(bout->leg_count, 1);
    uint64_t warm_bytes = MIN(stream_pages(bout) / count * STUB_PAGE_SIZE, 2 * LEG_STREAM_BYTES);
    RigRun legs[MOST_LEGS + 1];

    for (size_t i = 0; i <= count; i++)
        legs[i] = (RigRun){ PASS_BASELINE + (first_side + i) % 2,
                            bout->executions,
                            stream_pages(bout) * (count - MIN(i + 1, count)) / count * per_page,
                            i < count ? warm_bytes : 0,
                            LIMIT_NS,
                            .flags = i ? RUN_CONTINUE : flags };
    if (!rig_run(bout->rig, legs, count + 1))
        return bout->rig->problem;
    bout->disturbed |= !bout->rig->stage->replay->was_calm;
    bout->empty_ns = fmin(bout->empty_ns, (double)legs[count].outcome.elapsed_ns);
    for (size_t i = 0; i < count; i++) {
        if (!legs[i].complete)
            return TRIAL_DIVERGED;
        ns[i][(first_side + i) % 2] = (double)legs[i].outcome.elapsed_ns;
    }
    return ends_alike(bout, &legs[count - 1]) ? NULL : TRIAL_DIVERGED;
}

// The cost of starting and stopping is best known after the last round. A replay of one leg is
// entered as two halves, since legs are judged in pairs.
static void settle_round(const PairedRun *bout, double ns[][2])
{
    for (size_t side = 0; side < 2; side++) {
        for (size_t leg = 0; leg < bout->leg_count; leg++)
            ns[leg][side] = fmax(ns[leg][side] - bout->empty_ns, 1);
        if (bout->leg_count == 1)
            ns[1][side] = ns[0][side] /= 2;
    }
}

// The variant of a read-modify-write loses stores that a baseline's leg may go on to read.
static const char *choose_legs(PairedRun *bout)
{
    double ns[MOST_LEGS][2];

    if (bout->rig->patch->kind == VARIANT_HIT && run_legs(bout, 0, 1, ns))
        bout->leg_count = 1;
    return bout->rig->problem;
}

// The faster half of the rounds counts, so half of the places are kept for calm ones.
static const char *add_round(PairedRun *bout, uint32_t flags, Crossover *crossover)
{
    double(*ns)[2] = crossover->ns[crossover->round_count];

    bout->disturbed = false;
    const char *problem = run_legs(bout, flags, 0, ns) ?: run_legs(bout, flags, 1, ns);

    crossover->round_count += !bout->disturbed || crossover->round_count < CROSSOVER_MAX_ROUNDS / 2;
    return problem;
}

static const char *time_rounds(PairedRun *bout, uint32_t flags, uint64_t deadline_ns,
                               CrossoverResult *result)
{
    Crossover crossover = { .leg_count = MAX(bout->leg_count, 2) };

    do {
        const char *problem = add_round(bout, flags, &crossover);

        if (problem)
            return problem;
    } while (crossover.round_count < LEAST_ROUNDS ||
             (crossover.round_count < CROSSOVER_MAX_ROUNDS && clock_now_ns() < deadline_ns));
    for (size_t i = 0; i < crossover.round_count; i++)
        settle_round(bout, crossover.ns[i]);
    *result = crossover_judge(&crossover);
    return NULL;
}

static bool heed_sprints(const Trial *trial, const PairedRun *bout, double baseline_ns,
                         Reading *reading)
{
    double each_ns = baseline_ns / (double)bout->executions;
    bool busy = trial->patch->stride >= BUSY_BYTES_PER_NS * each_ns * (1 - reading->gain);

    if (trial->misses || !(busy || (each_ns < TIGHT_NS && reading->gain < SMALL_GAIN)))
        return true;
    return reading_heed_sprints(reading, each_ns, sprint_time(trial, bout->rig));
}

const char *trial_time(const Trial *trial, Reading *reading)
{
    g_autoptr(Rig) rig = rig_new(trial->stage, trial->patch, passes, G_N_ELEMENTS(passes));
    PairedRun bout = { .rig = rig, .empty_ns = INFINITY };
    bool evicts = trial->misses;
    const char *problem = count_executions(&bout, most_executions(trial)) ?: verify(&bout) ?: choose_legs(&bout);
    uint64_t halfway_ns = trial->deadline_ns / 2 + clock_now_ns() / 2;
    CrossoverResult warm = { 0 }, cold = { 0 };

    if (problem ||
        (problem = time_rounds(&bout, 0, evicts ? halfway_ns : trial->deadline_ns, &warm)) ||
        (evicts && (problem = time_rounds(&bout, RUN_EVICT, trial->deadline_ns, &cold))))
        return problem;
    *reading = (Reading){ warm.gain, warm.error, evicts ? cold.gain : warm.gain,
                          .executions = bout.executions };
    if (!heed_sprints(trial, &bout, warm.baseline_ns, reading))
        return TRIAL_TOO_TIGHT;
    reading->scope = stage_share(trial->stage, trial->scope, trial->bias,
                                 (uint64_t)warm.baseline_ns, &reading->scope_error);
    return reading->scope > 0 ? NULL : TRIAL_TOO_FEW;
}
