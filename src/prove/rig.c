#include "prove/rig.h"

#include <signal.h>

#define COPY_CAPACITY (192 << 10)
// Copies differ in the low bits of their addresses too, which are all that a predictor may look at.
#define COPY_DISTANCE (COPY_CAPACITY + 0x1a40)
G_STATIC_ASSERT(RIG_MAX_COPIES *(uint64_t)COPY_DISTANCE <= RIG_CODE_BYTES);
G_STATIC_ASSERT(offsetof(PatchSlots, spill) == REPLAY_PEEK_WORDS * sizeof(uint64_t));

static const CodeRange *range_of(const Rig *rig, guint index)
{
    return rig->patch->ranges->pdata[index];
}

static void drop_copies(Rig *rig)
{
    for (size_t i = 0; i < rig->copy_count; i++)
        g_clear_pointer(&rig->copies[i], patch_copy_free);
}

// A leg ends at a changed instruction, and the next starts at the same one in the other copy.
static void link_last_copies(const Rig *rig)
{
    ReplayShared *shared = rig->stage->replay->shared;
    uint32_t count = 0;

    for (guint i = 0; i < rig->patch->ranges->len; i++) {
        const CopiedInsn *one = rig->copies[rig->copy_count - 2]->insns->pdata[i];
        const CopiedInsn *other = rig->copies[rig->copy_count - 1]->insns->pdata[i];

        for (int n = 0; n < (int)range_of(rig, i)->insns->len && count < REPLAY_MAX_DETOURS; n++) {
            if (range_insn(range_of(rig, i)->insns, n)->changed) {
                shared->detours[count++] = (ReplayDetour){ one[n].body_addr, other[n].body_addr };
                shared->detours[count++] = (ReplayDetour){ other[n].body_addr, one[n].body_addr };
            }
        }
    }
    shared->detour_count = count;
}

static void write_copies(Rig *rig)
{
    drop_copies(rig);
    for (size_t i = 0; i < rig->copy_count && !rig->problem; i++) {
        uint64_t code_addr = rig->arena_addr + REPLAY_ARENA_DATA_BYTES + i * COPY_DISTANCE;
        PatchCopy *copy =
            patch_copy(rig->patch, rig->passes[i], code_addr, COPY_CAPACITY, rig->arena_addr);

        if (copy)
            replay_write(rig->stage->replay, code_addr, copy->code->data, copy->code->len);
        else
            rig->problem = "the changed instruction cannot be encoded";
        rig->copies[i] = copy;
    }
    if (!rig->problem)
        link_last_copies(rig);
}

static bool has_same_code(const Rig *rig, guint index)
{
    size_t size = range_of(rig, index)->end - range_of(rig, index)->start;
    g_autofree uint8_t *expected = g_malloc(size), *found = g_malloc(size);

    patch_image(rig->patch, NULL, index, expected);
    return snapshot_read(rig->stage->replay->window, range_of(rig, index)->start, found, size) ==
               size &&
           memcmp(expected, found, size) == 0;
}

Rig *rig_new(Stage *stage, Patch *patch, const Pass *passes, size_t count)
{
    Rig *rig = g_new(Rig, 1);

    *rig = (Rig){ .stage = stage, .patch = patch, .copy_count = count };
    memcpy(rig->passes, passes, count * sizeof *passes);
    for (guint i = 0; i < patch->ranges->len; i++) {
        if (!has_same_code(rig, i)) {
            rig->problem = "the code changed during the run";
            return rig;
        }
        replay_unlock_code(stage->replay, range_of(rig, i)->start,
                           range_of(rig, i)->end - range_of(rig, i)->start);
    }
    if (!(rig->arena_addr = replay_map_arena(stage->replay, range_of(rig, 0)->start)))
        rig->problem = "there is no free address near the code";
    write_copies(rig);
    return rig;
}

void rig_free(Rig *rig)
{
    Replay *replay = rig->stage->replay;

    for (guint i = 0; rig->arena_addr && i < rig->patch->ranges->len; i++) {
        size_t size = range_of(rig, i)->end - range_of(rig, i)->start;
        g_autofree uint8_t *bytes = g_malloc(size);

        patch_image(rig->patch, NULL, i, bytes);
        replay_write(replay, range_of(rig, i)->start, bytes, size);
    }
    replay->shared->peek_addr = 0;
    replay->shared->access_log.count = 0;
    drop_copies(rig);
    g_free(rig);
}

static void add_pokes(Rig *rig, uint32_t *used, uint64_t runtime_addr, const void *bytes,
                      size_t size)
{
    for (size_t at = 0, part; at < size; at += part) {
        ReplayPoke poke = { .runtime_addr = runtime_addr + at };

        poke.size = (uint8_t)(part = MIN(size - at, sizeof poke.bytes));
        memcpy(poke.bytes, (const uint8_t *)bytes + at, part);
        if (*used < REPLAY_MAX_POKES)
            rig->stage->replay->shared->pokes[(*used)++] = poke;
        else
            rig->problem = "too much code would have to move";
    }
}

static uint64_t stream_start(const Rig *rig, const RigRun *run)
{
    return rig->stage->stream_end - run->executions * rig->patch->stride;
}

static uint64_t guard_of(const Rig *rig, const RigRun *run)
{
    return rig->stage->stream_end - run->left * rig->patch->stride;
}

static ReplayRun script_of(Rig *rig, const RigRun *run, uint32_t *used)
{
    const PatchCopy *copy = rig->copies[run->copy];
    PatchSlots slots = { .stream = stream_start(rig, run), .bulk = rig->stage->bulk_addr };
    uint32_t first = *used;

    if (!(run->flags & RUN_CONTINUE))
        add_pokes(rig, used, rig->arena_addr, &slots, offsetof(PatchSlots, saved_pointer));
    for (guint i = 0; i < rig->patch->ranges->len; i++) {
        size_t size = range_of(rig, i)->end - range_of(rig, i)->start;
        g_autofree uint8_t *bytes = g_malloc(size);

        patch_image(rig->patch, copy, i, bytes);
        add_pokes(rig, used, range_of(rig, i)->start, bytes, size);
    }
    return (ReplayRun){ .code_addr = patch_entry(rig->patch, copy, rig->stage->replay->start.rip),
                        .guard_addr = run->left ? guard_of(rig, run) : 0,
                        .warm_addr = guard_of(rig, run) - run->warm_bytes,
                        .warm_bytes = run->warm_bytes,
                        .first_poke = first,
                        .poke_count = *used - first,
                        .limit_ns = run->limit_ns,
                        .sample_ns = run->sample_ns,
                        .flags = run->flags };
}

static void set_register(StubRegisters *registers, size_t number, uint64_t value)
{
    memcpy((uint64_t *)registers + number, &value, sizeof value);
}

static void interpret(const Rig *rig, RigRun *run)
{
    ReplayRun *outcome = &run->outcome;
    uint64_t origin = patch_origin(rig->copies[run->copy], outcome->registers.rip);
    const CodeRange *range = patch_range_at(rig->patch, origin);
    PatchSlots slots;

    memcpy(&slots, outcome->peeked, sizeof outcome->peeked);
    run->begun = MIN((slots.stream - stream_start(rig, run)) / rig->patch->stride, run->executions);
    run->complete = outcome->signal == SIGSEGV && outcome->fault_addr == guard_of(rig, run) &&
                    patch_insn_at(rig->patch, origin);
    if (!run->complete)
        return;
    outcome->registers.rip = origin;
    set_register(&outcome->registers, range->pointer, slots.saved_pointer);
    set_register(&outcome->registers, range->scratch, slots.saved_scratch);
}

static bool run_once(Rig *rig, RigRun *runs, size_t count)
{
    Replay *replay = rig->stage->replay;
    ReplayRun outcomes[REPLAY_MAX_RUNS];
    uint32_t used = 0;

    for (size_t i = 0; i < count; i++)
        replay->shared->runs[i] = script_of(rig, &runs[i], &used);
    replay->shared->peek_addr = rig->arena_addr;
    replay->shared->access_log =
        (ReplayAccessLog){ stream_start(rig, runs) + VARIANT_LOG_DISTANCE,
                           variant_logs_accesses(rig->patch->kind) ? runs->executions : 0,
                           rig->patch->stride };
    if (!rig->problem && !replay_run(replay, count, outcomes))
        rig->problem = RIG_STOPPED;
    for (size_t i = 0; i < count && !rig->problem; i++) {
        runs[i].outcome = outcomes[i];
        interpret(rig, &runs[i]);
    }
    return !rig->problem;
}

// A trap in the old code shows a new way into it. There are only so many, so this ends.
bool rig_run(Rig *rig, RigRun *runs, size_t count)
{
    while (!rig->problem && run_once(rig, runs, count)) {
        const ReplayRun *first = &runs->outcome;

        if (first->signal != SIGTRAP || !patch_add_entry(rig->patch, first->registers.rip - 1))
            break;
        if (!patch_has_changes(rig->patch))
            rig->problem = "the code around it has no room for a patch";
        write_copies(rig);
    }
    return !rig->problem;
}

uint64_t rig_sample(const Rig *rig, const RigRun *run, uint32_t index)
{
    return patch_origin(rig->copies[run->copy],
                        rig->stage->replay->shared->samples[run->outcome.first_sample + index]);
}
