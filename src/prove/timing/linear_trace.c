#include "prove/timing/linear_trace.h"

#include "arch/x86/variant/linear.h"
#include "base/clock.h"

#include <math.h>
#include <signal.h>

// Each instruction raises a signal, which takes some microseconds.
#define LIMIT_NS (200 * NS_PER_MS)
// Memory is rewound before each repeat, and more would push the linear trace out of the caches.
#define MOST_REWIND_BYTES (UINT64_C(256) << 10)
#define LINEAR_CAPACITY (UINT64_C(128) << 10)
// Even when it is predicted, an indirect jump or call can take a couple of cycles more than
// the short jump that stands for it in a linear trace. A tick is about a cycle.
#define INDIRECT_TICKS 2

typedef enum { LINEAR_EMPTY, LINEAR_PATCHED, LINEAR_PLAIN, LINEAR_PRUNED, LINEAR_KINDS } LinearKind;

G_STATIC_ASSERT(INSTALLED_CODE_BYTES + LINEAR_KINDS * LINEAR_CAPACITY <= REPLAY_ARENA_CODE_BYTES);

static LinearStep program_step(const InstalledPatch *installed, uint64_t runtime_addr)
{
    LinearStep step = { .runtime_addr = runtime_addr };

    snapshot_read(installed->loaded->replay->snapshot, runtime_addr, step.bytes, sizeof step.bytes);
    return step;
}

// Outside the copy, the only code of the patch's own is the jumps that lead into it.
static LinearStep patched_step(const InstalledPatch *installed, const PatchCopy *copy,
                               uint64_t code_addr)
{
    uint64_t offset = code_addr - copy->runtime_addr;
    LinearStep step = { code_addr, LINEAR_ANY_JUMP };

    if (offset < copy->code->len)
        memcpy(step.bytes, copy->code->data + offset,
               MIN(sizeof step.bytes, copy->code->len - offset));
    else if (patch_begins_insn(installed->patch, copy, code_addr))
        step = program_step(installed, code_addr);
    return step;
}

// Fills in the LinearStep of each kind. The last instruction that began is the one that faulted.
static void find_steps(const Trial *trial, const InstalledPatch *installed, const PatchRun *stepped,
                       GArray *steps[LINEAR_KINDS])
{
    const PatchCopy *copy = installed->copies[stepped->copy];
    g_autoptr(GArray) states = g_array_new(false, false, sizeof(StubRegisters));

    for (LinearKind kind = 0; kind < LINEAR_PRUNED; kind++)
        steps[kind] = g_array_new(false, false, sizeof(LinearStep));
    for (uint32_t i = 0; i + 1 < MIN(stepped->outcome.sample_count, REPLAY_MAX_STEPS); i++) {
        StubRegisters state = installed->loaded->replay->shared->steps[i];
        LinearStep step = patched_step(installed, copy, registers_pc(&state));

        g_array_append_val(steps[LINEAR_PATCHED], step);
        if (patch_begins_insn(installed->patch, copy, registers_pc(&state))) {
            step = program_step(installed, patch_origin(copy, registers_pc(&state)));
            g_array_append_val(steps[LINEAR_PLAIN], step);
            g_array_append_val(states, state);
        }
    }
    g_array_append_val(states, stepped->outcome.registers);
    steps[LINEAR_PRUNED] = trial->work.sites
                               ? prune_steps(steps[LINEAR_PLAIN], states, &trial->work)
                               : g_array_ref(steps[LINEAR_PLAIN]);
}

static void count_in_scope(const Trial *trial, const GArray *steps, LinearTiming *timing)
{
    Insn insn;

    for (guint i = 0; i < steps->len; i++) {
        const LinearStep *step = &g_array_index(steps, LinearStep, i);

        if (!scope_has(trial->scope, step->runtime_addr - trial->bias))
            continue;
        timing->scope += 1.0 / steps->len;
        if (insn_decode(step->bytes, sizeof step->bytes, 64, &insn) && insn.indirect)
            timing->spared += INDIRECT_TICKS;
    }
}

// Writes the linear trace, and the script's run for it.
static bool install(const InstalledPatch *installed, const PatchRun *stepped, LinearKind kind,
                    const GArray *steps)
{
    uint64_t code_addr = installed->arena_addr + REPLAY_ARENA_DATA_BYTES + INSTALLED_CODE_BYTES +
                         kind * LINEAR_CAPACITY;
    LinearTrace trace = {
        steps,
        kind == LINEAR_PATCHED
            ? patch_range_at(installed->patch, registers_pc(&stepped->outcome.registers))
            : NULL,
        installed->loaded->stream_end - stepped->executions * installed->patch->stride
    };
    g_autoptr(GByteArray) code =
        linear_trace_write(&trace, code_addr, LINEAR_CAPACITY, installed->arena_addr);

    if (!code)
        return false;
    replay_write(installed->loaded->replay, code_addr, code->data, code->len);
    installed->loaded->replay->shared->runs[kind] =
        (ReplayRun){ .code_addr = code_addr,
                     .limit_ns = LIMIT_NS,
                     .exit_addr = installed->arena_addr + offsetof(PatchSlots, target),
                     .flags = RUN_DIGEST };
    return true;
}

static bool ends_alike(const ReplayRun *stepped, const ReplayRun *trace, LinearKind kind)
{
    StubRegisters expected = stepped->registers;

    registers_set_pc(&expected, 0);
    return trace->signal == SIGSEGV && trace->digest == stepped->digest &&
           registers_equal(trace->registers, expected, kind != LINEAR_PRUNED);
}

static ExperimentProblem time_traces(const InstalledPatch *installed, const ReplayRun *stepped,
                                     LinearTiming *timing)
{
    ReplayRun runs[LINEAR_KINDS];

    if (!replay_run(installed->loaded->replay, LINEAR_KINDS, runs))
        return PROBLEM_SANDBOX_FAILED;
    for (LinearKind kind = LINEAR_PATCHED; kind < LINEAR_KINDS; kind++) {
        if (!ends_alike(stepped, &runs[kind], kind))
            return PROBLEM_DIVERGED;
    }
    double empty = (double)runs[LINEAR_EMPTY].linear_ticks;

    timing->plain = fmax((double)runs[LINEAR_PLAIN].linear_ticks - empty, 0);
    timing->patched = fmax((double)runs[LINEAR_PATCHED].linear_ticks - empty, 0);
    timing->pruned = fmax((double)runs[LINEAR_PRUNED].linear_ticks - empty, 0);
    return PROBLEM_NONE;
}

ExperimentProblem linear_trace_time(const Trial *trial, InstalledPatch *installed,
                                    uint64_t executions, LinearTiming *timing)
{
    PatchRun stepped = { 0, executions, .limit_ns = LIMIT_NS, .flags = RUN_STEP | RUN_DIGEST };

    if (!installed_run(installed, &stepped, 1))
        return installed->problem;
    *timing = (LinearTiming){ stepped.outcome.sample_count,
                              .timed = stepped.complete &&
                                       stepped.outcome.rewind_bytes <= MOST_REWIND_BYTES };
    if (!timing->timed)
        return PROBLEM_NONE;
    GArray *steps[LINEAR_KINDS];

    find_steps(trial, installed, &stepped, steps);
    count_in_scope(trial, steps[LINEAR_PLAIN], timing);
    for (LinearKind kind = 0; kind < LINEAR_KINDS; kind++) {
        timing->timed = timing->timed && install(installed, &stepped, kind, steps[kind]);
        g_array_unref(steps[kind]);
    }
    return timing->timed ? time_traces(installed, &stepped.outcome, timing) : PROBLEM_NONE;
}
