// Times a replay against the same one with a binary's calls bound directly, past their PLT stubs.
#include "arch/x86/variant/stub_call.h"
#include "prove/timing/sides.h"

#define CALLEE_BYTES 256 // of which the patch takes the first few instructions
// In a timed replay. At a few nanoseconds each, the patch then takes under 1% of it.
#define SELDOM_EXECUTIONS 20000
#define MOST_ANCHORS 24 // each takes two replays to try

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

static ExperimentProblem try_anchor(LoadedSnapshot *loaded, uint64_t function_addr, Anchor *best)
{
    uint8_t bytes[CALLEE_BYTES];
    size_t size = snapshot_read(loaded->replay->snapshot, function_addr, bytes, sizeof bytes);
    g_autoptr(GArray) code = range_decode(bytes, size, function_addr);
    g_autoptr(Patch) patch = patch_new(VARIANT_SAME);
    uint64_t executions = 0;

    if (patch_add(patch, code, function_addr) != PATCH_ADDED)
        return PROBLEM_UNPATCHABLE;
    InstalledPatch *installed = sides_install(loaded, patch);
    ExperimentProblem problem = sides_count_executions(installed, &executions);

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
    g_autoptr(InstalledPatch) original = sides_install(trial->loaded, patch);

    bind_calls(calls, patch, changed->replay);
    return sides_compare(trial, original, changed, anchor.executions, reading);
}
