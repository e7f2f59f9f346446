#include "prove/replay/installed.h"

#include <signal.h>

#define COPY_CAPACITY (192 << 10)
// Copies differ in the low bits of their addresses too, which are all that a predictor may look at.
#define COPY_DISTANCE (COPY_CAPACITY + 0x1a40)
G_STATIC_ASSERT(INSTALLED_MAX_COPIES *(uint64_t)COPY_DISTANCE <= INSTALLED_CODE_BYTES);
G_STATIC_ASSERT(offsetof(PatchSlots, spill) == REPLAY_PEEK_WORDS * sizeof(uint64_t));

static const CodeRange *range_of(const InstalledPatch *installed, guint index)
{
    return installed->patch->ranges->pdata[index];
}

static void drop_copies(InstalledPatch *installed)
{
    for (size_t i = 0; i < installed->copy_count; i++)
        g_clear_pointer(&installed->copies[i], patch_copy_free);
}

// A slice ends at a changed instruction, and the next starts at the same one in the other copy.
static void link_last_copies(const InstalledPatch *installed)
{
    ReplayShared *shared = installed->loaded->replay->shared;
    uint32_t count = 0;

    for (guint i = 0; i < installed->patch->ranges->len; i++) {
        const CopiedInsn *one = installed->copies[installed->copy_count - 2]->insns->pdata[i];
        const CopiedInsn *other = installed->copies[installed->copy_count - 1]->insns->pdata[i];

        for (int n = 0; n < (int)range_of(installed, i)->insns->len && count < REPLAY_MAX_DETOURS;
             n++) {
            if (range_insn(range_of(installed, i)->insns, n)->changed) {
                shared->detours[count++] = (ReplayDetour){ one[n].body_addr, other[n].body_addr };
                shared->detours[count++] = (ReplayDetour){ other[n].body_addr, one[n].body_addr };
            }
        }
    }
    shared->detour_count = count;
}

static void write_copies(InstalledPatch *installed)
{
    drop_copies(installed);
    for (size_t i = 0; i < installed->copy_count && !installed->problem; i++) {
        uint64_t code_addr = installed->arena_addr + REPLAY_ARENA_DATA_BYTES + i * COPY_DISTANCE;
        PatchCopy *copy = patch_copy(installed->patch, installed->passes[i], code_addr,
                                     COPY_CAPACITY, installed->arena_addr);

        if (copy)
            replay_write(installed->loaded->replay, code_addr, copy->code->data, copy->code->len);
        else
            installed->problem = PROBLEM_UNENCODABLE;
        installed->copies[i] = copy;
    }
    if (!installed->problem)
        link_last_copies(installed);
}

static bool has_same_code(const InstalledPatch *installed, guint index)
{
    size_t size = range_of(installed, index)->end - range_of(installed, index)->start;
    g_autofree uint8_t *expected = g_malloc(size), *found = g_malloc(size);

    patch_image(installed->patch, NULL, index, expected);
    return snapshot_read(installed->loaded->replay->snapshot, range_of(installed, index)->start,
                         found, size) == size &&
           memcmp(expected, found, size) == 0;
}

InstalledPatch *installed_new(LoadedSnapshot *loaded, Patch *patch, const Pass *passes,
                              size_t count)
{
    InstalledPatch *installed = g_new(InstalledPatch, 1);

    *installed = (InstalledPatch){ .loaded = loaded, .patch = patch, .copy_count = count };
    memcpy(installed->passes, passes, count * sizeof *passes);
    for (guint i = 0; i < patch->ranges->len; i++) {
        if (!has_same_code(installed, i)) {
            installed->problem = PROBLEM_CODE_CHANGED;
            return installed;
        }
        replay_unlock_code(loaded->replay, range_of(installed, i)->start,
                           range_of(installed, i)->end - range_of(installed, i)->start);
    }
    if (!(installed->arena_addr = replay_map_arena(loaded->replay, range_of(installed, 0)->start)))
        installed->problem = PROBLEM_NO_ADDRESS;
    write_copies(installed);
    return installed;
}

void installed_free(InstalledPatch *installed)
{
    Replay *replay = installed->loaded->replay;

    for (guint i = 0; installed->arena_addr && i < installed->patch->ranges->len; i++) {
        size_t size = range_of(installed, i)->end - range_of(installed, i)->start;
        g_autofree uint8_t *bytes = g_malloc(size);

        patch_image(installed->patch, NULL, i, bytes);
        replay_write(replay, range_of(installed, i)->start, bytes, size);
    }
    replay->shared->peek_addr = 0;
    replay->shared->access_log.count = 0;
    drop_copies(installed);
    g_free(installed);
}

static void add_pokes(InstalledPatch *installed, uint32_t *used, uint64_t runtime_addr,
                      const void *bytes, size_t size)
{
    for (size_t at = 0, part; at < size; at += part) {
        ReplayPoke poke = { .runtime_addr = runtime_addr + at };

        poke.size = (uint8_t)(part = MIN(size - at, sizeof poke.bytes));
        memcpy(poke.bytes, (const uint8_t *)bytes + at, part);
        if (*used < REPLAY_MAX_POKES)
            installed->loaded->replay->shared->pokes[(*used)++] = poke;
        else
            installed->problem = PROBLEM_TOO_MUCH_CODE;
    }
}

static uint64_t stream_start(const InstalledPatch *installed, const PatchRun *run)
{
    return installed->loaded->stream_end - run->executions * installed->patch->stride;
}

static uint64_t guard_of(const InstalledPatch *installed, const PatchRun *run)
{
    return installed->loaded->stream_end - run->left * installed->patch->stride;
}

static ReplayRun script_of(InstalledPatch *installed, const PatchRun *run, uint32_t *used)
{
    const PatchCopy *copy = installed->copies[run->copy];
    PatchSlots slots = { .stream = stream_start(installed, run),
                         .bulk = installed->loaded->bulk_addr };
    uint32_t first = *used;

    if (!(run->flags & RUN_CONTINUE))
        add_pokes(installed, used, installed->arena_addr, &slots,
                  offsetof(PatchSlots, saved_pointer));
    for (guint i = 0; i < installed->patch->ranges->len; i++) {
        size_t size = range_of(installed, i)->end - range_of(installed, i)->start;
        g_autofree uint8_t *bytes = g_malloc(size);

        patch_image(installed->patch, copy, i, bytes);
        add_pokes(installed, used, range_of(installed, i)->start, bytes, size);
    }
    return (ReplayRun){ .code_addr = patch_entry(installed->patch, copy,
                                                 registers_pc(&installed->loaded->replay->start)),
                        .guard_addr = run->left ? guard_of(installed, run) : 0,
                        .warm_addr = guard_of(installed, run) - run->warm_bytes,
                        .warm_bytes = run->warm_bytes,
                        .first_poke = first,
                        .poke_count = *used - first,
                        .limit_ns = run->limit_ns,
                        .sample_ns = run->sample_ns,
                        .flags = run->flags };
}

static void interpret(const InstalledPatch *installed, PatchRun *run)
{
    ReplayRun *outcome = &run->outcome;
    uint64_t origin = patch_origin(installed->copies[run->copy], registers_pc(&outcome->registers));
    const CodeRange *range = patch_range_at(installed->patch, origin);
    PatchSlots slots;

    memcpy(&slots, outcome->peeked, sizeof outcome->peeked);
    run->begun = MIN((slots.stream - stream_start(installed, run)) / installed->patch->stride,
                     run->executions);
    run->complete = outcome->signal == SIGSEGV && outcome->fault_addr == guard_of(installed, run) &&
                    patch_insn_at(installed->patch, origin);
    if (!run->complete)
        return;
    registers_set_pc(&outcome->registers, origin);
    registers_set(&outcome->registers, range->pointer, slots.saved_pointer);
    registers_set(&outcome->registers, range->scratch, slots.saved_scratch);
}

static bool run_once(InstalledPatch *installed, PatchRun *runs, size_t count)
{
    Replay *replay = installed->loaded->replay;
    ReplayRun outcomes[REPLAY_MAX_RUNS];
    uint32_t used = 0;

    for (size_t i = 0; i < count; i++)
        replay->shared->runs[i] = script_of(installed, &runs[i], &used);
    replay->shared->peek_addr = installed->arena_addr;
    replay->shared->access_log =
        (ReplayAccessLog){ stream_start(installed, runs) + VARIANT_LOG_DISTANCE,
                           variant_logs_accesses(installed->patch->kind) ? runs->executions : 0,
                           installed->patch->stride };
    if (!installed->problem && !replay_run(replay, count, outcomes))
        installed->problem = PROBLEM_SANDBOX_FAILED;
    for (size_t i = 0; i < count && !installed->problem; i++) {
        runs[i].outcome = outcomes[i];
        interpret(installed, &runs[i]);
    }
    return !installed->problem;
}

// A trap in the old code shows a new way into it. There are only so many, so this ends.
bool installed_run(InstalledPatch *installed, PatchRun *runs, size_t count)
{
    while (!installed->problem && run_once(installed, runs, count)) {
        const ReplayRun *first = &runs->outcome;

        if (first->signal != SIGTRAP ||
            !patch_add_entry(installed->patch, registers_breakpoint(&first->registers)))
            break;
        if (!patch_has_changes(installed->patch))
            installed->problem = PROBLEM_NO_ROOM;
        write_copies(installed);
    }
    return !installed->problem;
}

uint64_t installed_sample(const InstalledPatch *installed, const PatchRun *run, uint32_t index)
{
    return patch_origin(
        installed->copies[run->copy],
        installed->loaded->replay->shared->samples[run->outcome.first_sample + index]);
}
