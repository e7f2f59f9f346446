// Times a replay against the same one with some of its memory on huge pages.
#include "prove/timing/trial.h"

// The sides are two processes, and each starts with cold caches. A shorter run is mostly that.
#define LEAST_SPAN_NS NS_PER_MS
#define LEAST_ROUNDS 4 // so that the faster half has a scatter
#define PROBES 8       // executions whose addresses choose the mappings
// Huge pages fill the gaps of a sparse mapping.
#define MOST_ADDED_BYTES (UINT64_C(512) << 20)

static const Pass passes[] = { PASS_COUNT, PASS_BASELINE };

// For a run that has stopped at a changed instruction.
static uint64_t accessed_addr(const Patch *patch, const StubRegisters *registers)
{
    const InsnMemory *memory = &patch_insn_at(patch, registers_pc(registers))->facts.memory;

    return registers_get(registers, memory->base) +
           registers_get(registers, memory->index) * memory->scale + (uint64_t)memory->displacement;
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
static ExperimentProblem choose_mappings(InstalledPatch *installed, uint64_t executions,
                                         MapsEntry *entries)
{
    const Snapshot *snapshot = installed->loaded->replay->snapshot;
    ExperimentProblem problem = PROBLEM_NO_SMALL_PAGES;

    for (int i = 1; i <= PROBES; i++) {
        PatchRun run = { 1, (executions >> i) + (uint64_t)i, .limit_ns = TRIAL_LIMIT_NS };

        if (!installed_run(installed, &run, 1) || !run.complete)
            return installed->problem ?: PROBLEM_UNREPEATABLE;
        const MapsEntry *entry =
            maps_find(snapshot->maps, accessed_addr(installed->patch, &run.outcome.registers));
        MapsEntry *marked = entry ? &entries[entry - snapshot->maps->entries] : NULL;

        if (entry && !marked->huge_pages && suits_huge_pages(snapshot, entry)) {
            marked->huge_pages = true;
            problem = PROBLEM_NONE;
        }
    }
    return problem;
}

static ExperimentProblem run_round(InstalledPatch *sides[2], uint64_t executions, uint32_t flags,
                                   double ns[][2])
{
    PatchRun runs[2];

    for (size_t side = 0; side < 2; side++) {
        runs[side] = (PatchRun){ 1, executions, .limit_ns = TRIAL_LIMIT_NS, .flags = flags };
        if (!installed_run(sides[side], &runs[side], 1))
            return sides[side]->problem;
        ns[0][side] = (double)runs[side].outcome.elapsed_ns;
    }
    const ReplayRun *small = &runs[0].outcome, *huge = &runs[1].outcome;
    bool alike = runs[0].complete && runs[1].complete && small->digest == huge->digest &&
                 registers_equal(small->registers, huge->registers, true);

    return alike ? PROBLEM_NONE : PROBLEM_DIVERGED;
}

// The first round takes the page faults and compares the memory, and is then overwritten.
static ExperimentProblem time_rounds(const Trial *trial, InstalledPatch *sides[2],
                                     uint64_t executions, CrossoverResult *result)
{
    Crossover crossover = { .slice_count = 1 };
    ExperimentProblem problem = run_round(sides, executions, RUN_DIGEST, crossover.ns[0]);

    while (!problem && crossover.round_count < CROSSOVER_MAX_ROUNDS &&
           (crossover.round_count < LEAST_ROUNDS || clock_now_ns() < trial->deadline_ns))
        problem = run_round(sides, executions, 0, crossover.ns[crossover.round_count++]);
    if (!problem)
        *result = crossover_judge(&crossover);
    return problem;
}

static ExperimentProblem compare(const Trial *trial, InstalledPatch *installed, Maps *enlarged,
                                 uint64_t executions, CrossoverResult *result)
{
    Snapshot snapshot = *trial->loaded->replay->snapshot;

    snapshot.maps = enlarged;
    g_autoptr(LoadedSnapshot) loaded = loaded_new(&snapshot, NULL);

    if (!loaded)
        return PROBLEM_SANDBOX_FAILED;
    g_autoptr(InstalledPatch) other =
        installed_new(loaded, trial->patch, passes, G_N_ELEMENTS(passes));

    return time_rounds(trial, (InstalledPatch *[]){ installed, other }, executions, result);
}

ExperimentProblem trial_huge_pages(const Trial *trial, Reading *reading)
{
    g_autoptr(InstalledPatch) installed =
        installed_new(trial->loaded, trial->patch, passes, G_N_ELEMENTS(passes));
    const Maps *maps = trial->loaded->replay->snapshot->maps;
    g_autofree MapsEntry *entries = g_memdup2(maps->entries, maps->count * sizeof *entries);
    TrialBounds bounds = { PROBES, LOADED_STREAM_BYTES / trial->patch->stride, LEAST_SPAN_NS };
    uint64_t executions = 0;
    CrossoverResult result = { 0 };
    ExperimentProblem problem =
        trial_count_executions(installed, bounds, &executions) ?: choose_mappings(installed, executions, entries)
            ?: compare(trial, installed, &(Maps){ entries, .count = maps->count }, executions, &result);

    return problem ?: trial_read(trial, result, executions, reading);
}
