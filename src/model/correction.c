#include "model/correction.h"

#include "model/cache.h"
#include "model/cost.h"
#include "model/hierarchy.h"

#include <math.h>

// A probe also sets its registers, and a busy sibling hyperthread can halve its speed.
#define PROBE_CYCLES 2
#define PROBE_ERROR 2

enum { STEADY_STEPS = 8192 }; // long enough for a loop to settle on its critical path

void corrections_from_timings(InsnTable *insns, Correction *by_site)
{
    const Profile *profile = insns->profile;

    for (guint i = 0; i < profile->timings->len; i++) {
        InsnTiming timing = g_array_index(profile->timings, InsnTiming, i);
        Cost cost = cost_of(&profile->machine, insn_table_get(insns, timing.site));

        if (timing.cycles > PROBE_ERROR * MAX(cost.busy, PROBE_CYCLES) &&
            cost.cause != CAUSE_DIVIDE)
            by_site[timing.site].microcode_cycles = (float)timing.cycles;
    }
}

// Evenly from 0 to 1.
static double draw(uint64_t key)
{
    return (double)scramble(scramble(key + 1) ^ key) / 0x1p32;
}

// Bandwidth cannot fall far. But a prefetcher that is barely ahead of a sweep can lose it for some
// of its lines: one in sixteen at twice the cost, and all of them at seventeen times.
static bool escapes_prefetcher(double doublings, uint32_t index)
{
    return draw(index) < (exp2(doublings) - 1) / 16;
}

// A guess of the first level has no wait to multiply, so it starts from half of the second's.
static void correct_miss(const Machine *machine, double doublings, uint32_t index, Outcome *outcome)
{
    double cycles = outcome->miss_cycles;

    if (outcome->prefetched && outcome->hidden_percent < 100 &&
        escapes_prefetcher(doublings, index)) {
        outcome->prefetched = false;
        outcome->hidden_percent = 0;
        outcome->miss_cycles = (float)(BUSY_MEMORY * machine->memory_cycles);
        return;
    }
    if (cycles == 0 && doublings <= 0)
        return;
    // With no page walk, only the line can have taken longer.
    if (doublings > 0 && cycles < machine->page_walk_cycles)
        outcome->miss_cause = CAUSE_CACHE_MISS;
    if (cycles == 0)
        cycles = (machine->l2_cycles - machine->l1_cycles) / 2;

    double factor = fmin(exp2(doublings), fmax(outcome->longest_miss_cycles / cycles, 1));
    outcome->miss_cycles = (float)(cycles * factor);
    outcome->walk_cycles *= (float)factor;
}

static double miss_doublings(const Correction *correction, SiteId site, uint64_t stretch)
{
    return correction->miss_doublings +
           correction->miss_spread * (2 * draw(stretch << 24 ^ site) - 1);
}

static void correct_prediction(const Correction *correction, uint32_t index, Outcome *outcome)
{
    outcome->mispredicted = outcome->mispredicted ? draw(index) >= correction->dropped_mispredicts
                                                  : draw(index) < correction->added_mispredicts;
}

void corrections_apply(const Correction *by_site, const Machine *machine, uint32_t seed,
                       const Step *steps, Outcome *outcomes, uint32_t step_count)
{
    for (uint32_t i = 0; i < step_count; i++) {
        const Correction *correction = &by_site[steps[i].site];
        uint64_t stretch = (uint64_t)seed << 12 | i / STEADY_STEPS;

        if (correction->removed) {
            outcomes[i] = (Outcome){ .fetch_cycles = outcomes[i].fetch_cycles,
                                     .store_distance = outcomes[i].store_distance,
                                     .cheap = true };
            continue;
        }
        if (outcomes[i].longest_miss_cycles > 0 &&
            (correction->miss_doublings != 0 || correction->miss_spread > 0))
            correct_miss(machine, miss_doublings(correction, steps[i].site, stretch), i,
                         &outcomes[i]);
        if (correction->dropped_mispredicts + correction->added_mispredicts > 0)
            correct_prediction(correction, i, &outcomes[i]);
        if (outcomes[i].mispredicted && i + 1 < step_count)
            outcomes[i + 1].fetch_cycles += correction->extra_flush_cycles;
        outcomes[i].work_cycles += correction->extra_latency;
        outcomes[i].microcode_cycles = correction->microcode_cycles;
    }
}
