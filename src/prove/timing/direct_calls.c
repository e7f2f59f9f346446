// Times a replay against the same one with a binary's calls bound directly, past their PLT stubs.
// That is no patch of one instruction, so the two run in two sandboxes, by turns.
#include "arch/x86/variant/stub_call.h"
#include "prove/timing/trial.h"

#define CALLEE_BYTES 256 // of which the patch takes the first few instructions
// In a timed replay. At a few nanoseconds each, the patch then takes under 1% of it.
#define SELDOM_EXECUTIONS 20000
#define MOST_ANCHORS 24    // each takes two replays to try
#define LEAST_EXECUTIONS 8 // the replays end at one of them, so they can be no coarser
// The sides are two processes, and each starts with cold caches. A shorter run is mostly that.
#define LEAST_SPAN_NS NS_PER_MS
// Whole replays do not cancel changes in the machine's speed as slices do, so more are needed.
#define LEAST_ROUNDS 12

typedef struct {
    uint64_t runtime_addr, callee_addr;
    uint8_t bytes[INSN_MAX_BYTES];
    Insn insn;
} CallSite;

static bool read_call(const Snapshot *snapshot, uint64_t runtime_addr, CallSite *call)
{
    size_t size = snapshot_read(snapshot, runtime_addr, call->bytes, sizeof call->bytes);

    call->runtime_addr = runtime_addr;
    return insn_decode(call->bytes, size, 64, &call->insn) && insn_is_direct_branch(&call->insn);
}

static uint64_t target_of(const CallSite *call)
{
    return call->runtime_addr + call->insn.length + (uint64_t)call->insn.immediate;
}

// 0 if there is no stub. One that the loader has not bound yet leads back to the code just after
// it.
static uint64_t function_behind(const Snapshot *snapshot, uint64_t stub_addr)
{
    uint8_t bytes[STUB_CALL_BYTES];
    uint64_t slot_addr =
        stub_call_slot(bytes, snapshot_read(snapshot, stub_addr, bytes, sizeof bytes), stub_addr);
    uint64_t function_addr = 0;

    if (slot_addr)
        snapshot_read(snapshot, slot_addr, (uint8_t *)&function_addr, sizeof function_addr);
    return function_addr - stub_addr < STUB_CALL_BYTES ? 0 : function_addr;
}

// The function that a stub, or a call to one, leads to; else 0.
static uint64_t callee_at(const Snapshot *snapshot, uint64_t runtime_addr)
{
    CallSite call;

    return function_behind(snapshot, read_call(snapshot, runtime_addr, &call) ? target_of(&call)
                                                                              : runtime_addr);
}

// CallSite: those of the scope's calls that go through a stub.
static GArray *stub_calls_in(const Trial *trial)
{
    const Snapshot *snapshot = trial->loaded->replay->snapshot;
    GArray *calls = g_array_new(false, false, sizeof(CallSite));
    GHashTableIter sites;
    CallSite call;

    g_hash_table_iter_init(&sites, trial->scope);
    for (gpointer elf_addr; g_hash_table_iter_next(&sites, &elf_addr, NULL);) {
        if (read_call(snapshot, GPOINTER_TO_SIZE(elf_addr) + trial->bias, &call) &&
            (call.callee_addr = function_behind(snapshot, target_of(&call))))
            g_array_append_val(calls, call);
    }
    return calls;
}

// A patch that counts the entries to a function, at which both sides can stop.
typedef struct {
    Patch *patch;
    uint64_t executions;
} Anchor;

static InstalledPatch *install_anchor(LoadedSnapshot *loaded, Patch *patch)
{
    static const Pass passes[] = { PASS_COUNT, PASS_BASELINE };

    return installed_new(loaded, patch, passes, G_N_ELEMENTS(passes));
}

static ExperimentProblem try_anchor(LoadedSnapshot *loaded, uint64_t function_addr, Anchor *best)
{
    uint8_t bytes[CALLEE_BYTES];
    size_t size = snapshot_read(loaded->replay->snapshot, function_addr, bytes, sizeof bytes);
    g_autoptr(GArray) code = range_decode(bytes, size, function_addr);
    g_autoptr(Patch) patch = patch_new(VARIANT_SAME);
    uint64_t executions = 0;

    if (patch_add(patch, code, function_addr) != PATCH_ADDED)
        return PROBLEM_UNPATCHABLE;
    InstalledPatch *installed = install_anchor(loaded, patch);
    TrialBounds bounds = { LEAST_EXECUTIONS, LOADED_STREAM_BYTES / patch->stride, LEAST_SPAN_NS };
    ExperimentProblem problem = trial_count_executions(installed, bounds, &executions);

    installed_free(installed);
    if (!problem && (!best->patch || executions < best->executions)) {
        g_clear_pointer(&best->patch, patch_free);
        *best = (Anchor){ g_steal_pointer(&patch), executions };
    }
    return problem;
}

// The patch costs more than a stub does, so it goes in a function that is seldom called.
static ExperimentProblem choose_anchor(const Trial *trial, uint64_t callee_addr,
                                       const GArray *calls, Anchor *anchor)
{
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    ExperimentProblem problem = try_anchor(trial->loaded, callee_addr, anchor);

    g_hash_table_add(tried, GSIZE_TO_POINTER(callee_addr));
    for (guint i = 0; i < calls->len && g_hash_table_size(tried) < MOST_ANCHORS; i++) {
        uint64_t other_addr = g_array_index(calls, CallSite, i).callee_addr;

        if (anchor->patch && anchor->executions <= SELDOM_EXECUTIONS)
            break;
        if (g_hash_table_add(tried, GSIZE_TO_POINTER(other_addr)))
            try_anchor(trial->loaded, other_addr, anchor);
    }
    return anchor->patch ? PROBLEM_NONE : problem;
}

static void bind_calls(const GArray *calls, const Patch *anchor, Replay *replay)
{
    for (guint i = 0; i < calls->len; i++) {
        CallSite call = g_array_index(calls, CallSite, i);

        if (!patch_range_at(anchor, call.runtime_addr) &&
            stub_call_redirect(call.bytes, &call.insn, call.runtime_addr, call.callee_addr)) {
            replay_unlock_code(replay, call.runtime_addr, call.insn.length);
            replay_write(replay, call.runtime_addr, call.bytes, call.insn.length);
        }
    }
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
    const ReplayRun *original = &runs[0].outcome, *changed = &runs[1].outcome;
    bool alike = runs[0].complete && runs[1].complete && original->digest == changed->digest &&
                 registers_equal(original->registers, changed->registers, true);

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

ExperimentProblem trial_direct_calls(const Trial *trial, Reading *reading)
{
    const Snapshot *snapshot = trial->loaded->replay->snapshot;
    uint64_t callee_addr = callee_at(snapshot, trial->runtime_addr);
    int64_t distance = (int64_t)(callee_addr - trial->runtime_addr);

    if (!callee_addr || distance != (int32_t)distance)
        return callee_addr ? PROBLEM_CALLEE_TOO_FAR : PROBLEM_TOO_FEW;
    g_autoptr(GArray) calls = stub_calls_in(trial);
    Anchor anchor = { 0 };
    ExperimentProblem problem = choose_anchor(trial, callee_addr, calls, &anchor);
    g_autoptr(Patch) patch = anchor.patch;
    g_autoptr(LoadedSnapshot) changed = problem ? NULL : loaded_new(snapshot, NULL);

    if (!changed)
        return problem ?: PROBLEM_SANDBOX_FAILED;
    bind_calls(calls, patch, changed->replay);
    g_autoptr(InstalledPatch) original = install_anchor(trial->loaded, patch);
    g_autoptr(InstalledPatch) bound = install_anchor(changed, patch);
    CrossoverResult result = { 0 };

    return time_rounds(trial, (InstalledPatch *[]){ original, bound }, anchor.executions, &result)
               ?: trial_read(trial, result, anchor.executions, reading);
}
