#include "prove/lap.h"

#include "arch/x86/variant/path.h"
#include "base/clock.h"

#include <math.h>
#include <signal.h>

// Each instruction raises a signal, which takes some microseconds.
#define LIMIT_NS (200 * NS_PER_MS)
// Memory is rewound before each lap, and more would push the path out of the caches.
#define MOST_REWIND_BYTES (UINT64_C(256) << 10)
#define PATH_CAPACITY (UINT64_C(160) << 10)

typedef enum { PATH_EMPTY, PATH_PLAIN, PATH_PATCHED, PATH_COUNT } PathKind;

G_STATIC_ASSERT(RIG_CODE_BYTES + PATH_COUNT * PATH_CAPACITY <= REPLAY_ARENA_CODE_BYTES);

static PathStep program_step(const Rig *rig, uint64_t runtime_addr)
{
    PathStep step = { .runtime_addr = runtime_addr };

    snapshot_read(rig->stage->replay->window, runtime_addr, step.bytes, sizeof step.bytes);
    return step;
}

// Outside the copy, the only code of the patch's own is the jumps that lead into it.
static PathStep patched_step(const Rig *rig, const PatchCopy *copy, uint64_t code_addr)
{
    uint64_t offset = code_addr - copy->runtime_addr;
    PathStep step = { code_addr, PATH_ANY_JUMP };

    if (offset < copy->code->len)
        memcpy(step.bytes, copy->code->data + offset,
               MIN(sizeof step.bytes, copy->code->len - offset));
    else if (patch_begins_insn(rig->patch, copy, code_addr))
        step = program_step(rig, code_addr);
    return step;
}

// The last instruction that began is the one that faulted.
static GArray *steps_of(const Rig *rig, const RigRun *stepped, PathKind kind)
{
    const uint64_t *begun = rig->stage->replay->shared->samples + stepped->outcome.first_sample;
    const PatchCopy *copy = rig->copies[stepped->copy];
    GArray *steps = g_array_new(false, false, sizeof(PathStep));

    for (uint32_t i = 0; kind != PATH_EMPTY && i + 1 < stepped->outcome.sample_count; i++) {
        uint64_t code_addr = begun[i];

        if (kind == PATH_PLAIN && !patch_begins_insn(rig->patch, copy, code_addr))
            continue;
        PathStep step = kind == PATH_PLAIN ? program_step(rig, patch_origin(copy, code_addr))
                                           : patched_step(rig, copy, code_addr);

        g_array_append_val(steps, step);
    }
    return steps;
}

static double part_in_scope(const Trial *trial, const GArray *steps)
{
    double count = 0;

    for (guint i = 0; i < steps->len; i++)
        count +=
            scope_has(trial->scope, g_array_index(steps, PathStep, i).runtime_addr - trial->bias);
    return count / MAX(steps->len, 1);
}

// Writes the path, and the script's run for it.
static bool install(const Rig *rig, const RigRun *stepped, PathKind kind, const GArray *steps)
{
    uint64_t code_addr =
        rig->arena_addr + REPLAY_ARENA_DATA_BYTES + RIG_CODE_BYTES + kind * PATH_CAPACITY;
    Path path = { steps,
                  kind == PATH_PATCHED ? patch_range_at(rig->patch, stepped->outcome.registers.rip)
                                       : NULL,
                  rig->stage->stream_end - stepped->executions * rig->patch->stride };
    g_autoptr(GByteArray) code = path_write(&path, code_addr, PATH_CAPACITY, rig->arena_addr);

    if (!code)
        return false;
    replay_write(rig->stage->replay, code_addr, code->data, code->len);
    rig->stage->replay->shared->runs[kind] =
        (ReplayRun){ .code_addr = code_addr,
                     .limit_ns = LIMIT_NS,
                     .exit_addr = rig->arena_addr + offsetof(PatchSlots, target),
                     .flags = RUN_DIGEST };
    return true;
}

static bool ends_alike(const Rig *rig, const ReplayRun *stepped, const ReplayRun *path)
{
    StubRegisters expected = stepped->registers;

    expected.rip = 0;
    if (variant_drops_flags(rig->patch->kind))
        expected.rflags = path->registers.rflags;
    return path->signal == SIGSEGV && path->digest == stepped->digest &&
           !memcmp(&path->registers, &expected, sizeof expected);
}

static const char *time_paths(const Rig *rig, const ReplayRun *stepped, Lap *lap)
{
    ReplayRun runs[PATH_COUNT];

    if (!replay_run(rig->stage->replay, PATH_COUNT, runs))
        return RIG_STOPPED;
    if (!ends_alike(rig, stepped, &runs[PATH_PLAIN]) ||
        !ends_alike(rig, stepped, &runs[PATH_PATCHED]))
        return TRIAL_DIVERGED;
    double empty = (double)runs[PATH_EMPTY].lap_ticks;

    lap->plain = fmax((double)runs[PATH_PLAIN].lap_ticks - empty, 0);
    lap->patched = fmax((double)runs[PATH_PATCHED].lap_ticks - empty, 0);
    return NULL;
}

const char *lap_time(const Trial *trial, Rig *rig, size_t copy, uint64_t executions, Lap *lap)
{
    RigRun stepped = { copy, executions, .limit_ns = LIMIT_NS, .flags = RUN_STEP | RUN_DIGEST };

    if (!rig_run(rig, &stepped, 1))
        return rig->problem;
    *lap = (Lap){ stepped.outcome.sample_count,
                  .timed = stepped.complete && stepped.outcome.rewind_bytes <= MOST_REWIND_BYTES };
    for (PathKind kind = 0; kind < PATH_COUNT && lap->timed; kind++) {
        g_autoptr(GArray) steps = steps_of(rig, &stepped, kind);

        lap->timed = install(rig, &stepped, kind, steps);
        if (kind == PATH_PLAIN)
            lap->scope = part_in_scope(trial, steps);
    }
    return lap->timed ? time_paths(rig, &stepped.outcome, lap) : NULL;
}
