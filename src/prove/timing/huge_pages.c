// Times a replay against the same one with some of its memory on huge pages.
#include "prove/timing/sides.h"

#define PROBES SIDES_LEAST_EXECUTIONS // executions whose addresses choose the mappings
// Huge pages fill the gaps of a sparse mapping.
#define MOST_ADDED_BYTES (UINT64_C(512) << 20)

// For a run that has stopped at a changed instruction.
static uint64_t accessed_addr(const Patch *patch, const StubRegisters *registers)
{
    return registers_address(registers,
                             &patch_insn_at(patch, registers_pc(registers))->facts.memory);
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

ExperimentProblem trial_huge_pages(const Trial *trial, Reading *reading)
{
    g_autoptr(InstalledPatch) original = sides_install(trial->loaded, trial->patch);
    Snapshot snapshot = *trial->loaded->replay->snapshot;
    g_autofree MapsEntry *entries =
        g_memdup2(snapshot.maps->entries, snapshot.maps->count * sizeof *entries);
    Maps enlarged = { entries, .count = snapshot.maps->count };
    uint64_t executions = 0;
    ExperimentProblem problem = sides_count_executions(original, &executions)
                                    ?: choose_mappings(original, executions, entries);

    if (problem)
        return problem;
    snapshot.maps = &enlarged;
    g_autoptr(LoadedSnapshot) changed = loaded_new(&snapshot, NULL);

    return changed ? sides_compare(trial, original, changed, executions, reading)
                   : PROBLEM_SANDBOX_FAILED;
}
