#include "base/clock.h"
#include "prove/timing/crossover.h"
#include "prove/timing/trial.h"

#define SPAN_NS (10 * NS_PER_MS)
#define LEAST_SPAN_NS NS_PER_MS
#define LIMIT_NS (25 * SPAN_NS)
#define LEAST_ROUNDS 4
#define PROBES 8
// Huge pages fill the gaps of a sparse mapping.
#define MOST_ADDED_BYTES (UINT64_C(512) << 20)

static const Pass passes[] = { PASS_COUNT, PASS_BASELINE };

// The last execution that began may not have ended, so it is left out.
static const char *count_executions(InstalledPatch *installed, uint64_t *executions)
{
    PatchRun runs[2];

    runs[0] = runs[1] =
        (PatchRun){ 0, LOADED_STREAM_BYTES / installed->patch->stride, .limit_ns = SPAN_NS };
    if (!installed_run(installed, runs, G_N_ELEMENTS(runs)))
        return installed->problem;
    *executions = runs[1].begun - 1;
    if (runs[1].outcome.elapsed_ns < LEAST_SPAN_NS)
        return loaded_ending(installed->loaded, &runs[1].outcome);
    return runs[1].begun > PROBES ? NULL : TRIAL_TOO_FEW;
}

static uint64_t value_of(const StubRegisters *registers, uint8_t number)
{
    uint64_t value = 0;

    if (number < INSN_REG_VECTOR)
        memcpy(&value, (const uint64_t *)registers + number, sizeof value);
    return value;
}

// For a run that has stopped at a changed instruction.
static uint64_t accessed_addr(const Patch *patch, const StubRegisters *registers)
{
    const InsnMemory *memory = &patch_insn_at(patch, registers->rip)->facts.memory;

    return value_of(registers, memory->base) + value_of(registers, memory->index) * memory->scale +
           (uint64_t)memory->displacement;
}

static bool suits_huge_pages(const Snapshot *snapshot, const MapsEntry *entry)
{
    size_t first = snapshot_seek(snapshot, entry->start);
    size_t end = snapshot_seek(snapshot, entry->end);
    uint64_t grown_bytes = 0, reached = 0;

    for (size_t i = first; i < end; i++) {
        uint64_t runtime_addr = snapshot_entry(snapshot, i)->runtime_addr;

        grown_bytes += runtime_addr >= reached ? REPLAY_HUGE_PAGE_BYTES : 0;
        reached = (runtime_addr | (REPLAY_HUGE_PAGE_BYTES - 1)) + 1;
    }
    return snapshot->whole[entry - snapshot->maps->entries] &&
           entry->end - entry->start >= 2 * REPLAY_HUGE_PAGE_BYTES &&
           grown_bytes <= (end - first) * STUB_PAGE_SIZE + MOST_ADDED_BYTES;
}

// Marks the mappings that some of the executions access. `entries` is a copy of the snapshot's.
static const char *choose_mappings(InstalledPatch *installed, uint64_t executions,
                                   MapsEntry *entries)
{
    const Snapshot *snapshot = installed->loaded->replay->snapshot;
    const char *problem = TRIAL_NO_SMALL_PAGES;

    for (int i = 1; i <= PROBES; i++) {
        PatchRun run = { 1, (executions >> i) + (uint64_t)i, .limit_ns = LIMIT_NS };

        if (!installed_run(installed, &run, 1) || !run.complete)
            return installed->problem ?: TRIAL_UNREPEATABLE;
        const MapsEntry *entry =
            maps_find(snapshot->maps, accessed_addr(installed->patch, &run.outcome.registers));
        MapsEntry *marked = entry ? &entries[entry - snapshot->maps->entries] : NULL;

        if (entry && !marked->huge_pages && suits_huge_pages(snapshot, entry)) {
            marked->huge_pages = true;
            problem = NULL;
        }
    }
    return problem;
}

// A round is entered as two halves, since slices are judged in pairs.
static const char *run_round(InstalledPatch *sides[2], uint64_t executions, uint32_t flags,
                             double ns[][2])
{
    PatchRun runs[2];

    for (size_t side = 0; side < 2; side++) {
        runs[side] = (PatchRun){ 1, executions, .limit_ns = LIMIT_NS, .flags = flags };
        if (!installed_run(sides[side], &runs[side], 1))
            return sides[side]->problem;
        ns[0][side] = ns[1][side] = (double)runs[side].outcome.elapsed_ns / 2;
    }
    const ReplayRun *small = &runs[0].outcome, *huge = &runs[1].outcome;
    bool alike = runs[0].complete && runs[1].complete && small->digest == huge->digest &&
                 !memcmp(&small->registers, &huge->registers, sizeof huge->registers);

    return alike ? NULL : TRIAL_DIVERGED;
}

// The first round takes the page faults and compares the memory, and is then overwritten.
static const char *time_rounds(const Trial *trial, InstalledPatch *sides[2], uint64_t executions,
                               CrossoverResult *result)
{
    Crossover crossover = { .slice_count = 2 };
    const char *problem = run_round(sides, executions, RUN_DIGEST, crossover.ns[0]);

    while (!problem && crossover.round_count < CROSSOVER_MAX_ROUNDS &&
           (crossover.round_count < LEAST_ROUNDS || clock_now_ns() < trial->deadline_ns))
        problem = run_round(sides, executions, 0, crossover.ns[crossover.round_count++]);
    if (!problem)
        *result = crossover_judge(&crossover);
    return problem;
}

static const char *compare(const Trial *trial, InstalledPatch *installed, Maps *enlarged,
                           uint64_t executions, CrossoverResult *result)
{
    Snapshot snapshot = *trial->loaded->replay->snapshot;

    snapshot.maps = enlarged;
    g_autoptr(LoadedSnapshot) loaded = loaded_new(&snapshot, NULL);

    if (!loaded)
        return INSTALLED_STOPPED;
    g_autoptr(InstalledPatch) other =
        installed_new(loaded, trial->patch, passes, G_N_ELEMENTS(passes));

    return time_rounds(trial, (InstalledPatch *[]){ installed, other }, executions, result);
}

const char *trial_huge_pages(const Trial *trial, Reading *reading)
{
    g_autoptr(InstalledPatch) installed =
        installed_new(trial->loaded, trial->patch, passes, G_N_ELEMENTS(passes));
    const Maps *maps = trial->loaded->replay->snapshot->maps;
    g_autofree MapsEntry *entries = g_memdup2(maps->entries, maps->count * sizeof *entries);
    uint64_t executions = 0;
    CrossoverResult result = { 0 };
    const char *problem =
        count_executions(installed, &executions) ?: choose_mappings(installed, executions, entries)
            ?: compare(trial, installed, &(Maps){ entries, .count = maps->count }, executions, &result);

    if (problem)
        return problem;
    *reading = (Reading){ result.gain, result.error, result.gain, .executions = executions };
    reading->scope = loaded_share(trial->loaded, trial->scope, trial->bias,
                                  (uint64_t)result.baseline_ns, &reading->scope_error);
    return reading->scope > 0 ? NULL : TRIAL_TOO_FEW;
}
