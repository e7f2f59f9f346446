#include "sandbox/replay/replay.h"

#include "base/clock.h"
#include "base/error.h"
#include "sandbox/replay/frozen_clock.h"

#include <errno.h>
#include <sys/mman.h>

// For an order's work outside its runs' limits, on a machine that is badly overloaded.
#define PATIENCE_NS (10 * NS_PER_S)
// Room for what a program adds to its stack and heap in the few milliseconds of a run.
#define STACK_GROWTH_BYTES (UINT64_C(1) << 20)
#define HEAP_GROWTH_BYTES (UINT64_C(64) << 20)
#define ARENA_BYTES (REPLAY_ARENA_DATA_BYTES + REPLAY_ARENA_CODE_BYTES)
#define ARENA_REACH_BYTES (UINT64_C(1) << 30) // half the reach of a 32-bit jump
// A busy sibling hyperthread about doubles the time of the stub's probe, and a change of clock
// speed adds under a fifth. A few slow probes are interrupts.
#define SLOWED_FACTOR 1.2
#define SLOWED_PART 0.15
#define LOWEST_ADDR UINT64_C(0x10000) // the usual vm.mmap_min_addr

static bool give_order(Replay *replay, ReplayOrder order, uint64_t runtime_addr, uint64_t size)
{
    StubReply reply;

    if (replay->failure)
        return false;
    replay->shared->order = order;
    replay->shared->runtime_addr = runtime_addr;
    replay->shared->size = size;
    sandbox_send(replay->sandbox, (StubRequest){ .kind = STUB_REPLAY });
    if (sandbox_receive(replay->sandbox, clock_now_ns() + PATIENCE_NS, &reply) != SANDBOX_REPLIED)
        return error_set(&replay->failure, ERROR_FAILED, "the sandbox stopped working");
    errno = (int)reply.code;
    return reply.kind == STUB_READY ||
           error_from_errno(&replay->failure, "the sandbox's system call %u failed", reply.number);
}

void replay_map(Replay *replay, uint64_t runtime_addr, uint64_t size, bool huge_pages)
{
    replay->shared->huge_pages = huge_pages;
    give_order(replay, REPLAY_MAP, runtime_addr, size);
}

static void protect(Replay *replay, uint64_t start, uint64_t end, int prot)
{
    replay->shared->prot = (uint32_t)prot;
    give_order(replay, REPLAY_PROTECT, start, end - start);
}

void replay_unlock_code(Replay *replay, uint64_t runtime_addr, uint64_t size)
{
    protect(replay, runtime_addr & -STUB_PAGE_SIZE, runtime_addr + size,
            PROT_READ | PROT_WRITE | PROT_EXEC);
}

void replay_write(Replay *replay, uint64_t runtime_addr, const uint8_t *bytes, size_t size)
{
    g_assert(size <= REPLAY_BUFFER_BYTES);
    memcpy(replay->shared->buffer, bytes, size);
    give_order(replay, REPLAY_WRITE, runtime_addr, size);
}

// A page that is written stops being executable, so a replay ends in code that it has rewritten. A
// heap that merely allows execution, as Boehm's collector's does, is ordinary data.
static void seal(Replay *replay, const MapsEntry *entry, uint64_t start, uint64_t end)
{
    ReplayShared *shared = replay->shared;
    uint32_t count = shared->span_count;

    protect(replay, start, end, entry->prot & ~PROT_WRITE);
    if (!(entry->prot & PROT_WRITE) || count >= REPLAY_MAX_SPANS)
        return;
    shared->spans[count] =
        (ReplaySpan){ start, end, entry->huge_pages ? REPLAY_HUGE_PAGE_BYTES : STUB_PAGE_SIZE };
    shared->span_count = count + 1;
}

// Puts adjacent pages into the buffer, from the entry at `index` on, and returns their size.
static uint64_t gather_pages(Replay *replay, size_t index, uint64_t end)
{
    const Snapshot *snapshot = replay->snapshot;
    uint64_t start = snapshot_entry(snapshot, index)->runtime_addr, size = 0;

    for (; index < snapshot->entries->len && size < MIN(REPLAY_BUFFER_BYTES, end - start) &&
           snapshot_entry(snapshot, index)->runtime_addr == start + size;
         size += STUB_PAGE_SIZE)
        memcpy(replay->shared->buffer + size, snapshot_entry(snapshot, index++)->page->bytes,
               STUB_PAGE_SIZE);
    return size;
}

static uint64_t start_with_growth(const Maps *maps, size_t index)
{
    const MapsEntry *entry = &maps->entries[index];
    uint64_t room = entry->start - (index ? entry[-1].end : LOWEST_ADDR);

    return entry->start - (g_str_equal(entry->path, "[stack]") ? MIN(room, STACK_GROWTH_BYTES) : 0);
}

// Half of the gap above the heap is left for an arena.
static uint64_t end_with_growth(const Maps *maps, size_t index)
{
    const MapsEntry *entry = &maps->entries[index];
    uint64_t room =
        index + 1 < maps->count ? (entry[1].start - entry->end) / 2 & -STUB_PAGE_SIZE : 0;

    return entry->end + (g_str_equal(entry->path, "[heap]") ? MIN(room, HEAP_GROWTH_BYTES) : 0);
}

// Of a mapping that is not whole, only the copied pages are mapped: a run ends at any other.
static void load_mapping(Replay *replay, size_t mapping)
{
    const Snapshot *snapshot = replay->snapshot;
    const MapsEntry *entry = &snapshot->maps->entries[mapping];
    uint64_t start = start_with_growth(snapshot->maps, mapping);
    size_t index = snapshot_seek(snapshot, entry->start), end = snapshot_seek(snapshot, entry->end);
    bool whole = snapshot->whole[mapping];

    if (whole)
        replay_map(replay, start, end_with_growth(snapshot->maps, mapping) - start,
                   entry->huge_pages);
    for (uint64_t size; index < end && !replay->failure; index += size / STUB_PAGE_SIZE) {
        uint64_t runtime_addr = snapshot_entry(snapshot, index)->runtime_addr;

        size = gather_pages(replay, index, entry->end);
        if (!whole)
            replay_map(replay, runtime_addr, size, entry->huge_pages);
        give_order(replay, REPLAY_WRITE, runtime_addr, size);
        if (!whole)
            seal(replay, entry, runtime_addr, runtime_addr + size);
    }
    if (whole)
        seal(replay, entry, start, end_with_growth(snapshot->maps, mapping));
}

static void load_inputs(Replay *replay)
{
    const Snapshot *snapshot = replay->snapshot;

    for (guint i = 0; i < snapshot->inputs->len; i++) {
        const InputFile *file = &g_array_index(snapshot->inputs, InputFile, i);
        uint64_t start =
            snapshot->placement.base_addr + REPLAY_INPUT_OFFSET + i * REPLAY_INPUT_BYTES;
        gsize size;
        const uint8_t *bytes = g_bytes_get_data(file->ahead, &size);

        replay_map(replay, start, REPLAY_INPUT_BYTES, false);
        replay_write(replay, start, bytes, size);
        replay->shared->inputs[i] = (ReplayInput){ file->fd, (uint32_t)size };
    }
}

static bool has_room(const Snapshot *snapshot, GError **error)
{
    uint64_t base_addr = snapshot->placement.base_addr;

    for (size_t i = 0; i < snapshot->maps->count; i++) {
        const MapsEntry *entry = &snapshot->maps->entries[i];

        if (entry->start < base_addr + REPLAY_END_OFFSET && entry->end > base_addr)
            return error_set(error, ERROR_FAILED, "the address space has no room for a replay");
    }
    return true;
}

Replay *replay_new(const Snapshot *snapshot, GError **error)
{
    Sandbox *sandbox =
        has_room(snapshot, error) ? sandbox_start_for_replays(&snapshot->placement, error) : NULL;

    if (!sandbox)
        return NULL;
    g_autoptr(Replay) replay = g_new(Replay, 1);

    sandbox_load_state(sandbox, &snapshot->state);
    *replay = (Replay){ .snapshot = snapshot,
                        .sandbox = sandbox,
                        .shared = (ReplayShared *)sandbox->shared->log,
                        .start = sandbox->shared->registers,
                        .least_probe_ticks = UINT64_MAX };
    for (size_t i = 0; i < snapshot->maps->count; i++)
        load_mapping(replay, i);
    load_inputs(replay);
    frozen_clock_install(replay);
    if (!replay->failure)
        return g_steal_pointer(&replay);
    g_propagate_error(error, g_steal_pointer(&replay->failure));
    return NULL;
}

void replay_free(Replay *replay)
{
    sandbox_free(replay->sandbox);
    g_clear_error(&replay->failure);
    g_free(replay);
}

// The nearest place below the code, or else above it, that is in a gap between mappings.
static uint64_t find_arena(const Maps *maps, uint64_t code_addr)
{
    uint64_t best = 0, gap_start = LOWEST_ADDR;

    for (size_t i = 0; i < maps->count; gap_start = end_with_growth(maps, i++)) {
        uint64_t gap_end = start_with_growth(maps, i);

        if (gap_end < gap_start + ARENA_BYTES)
            continue;
        if (gap_end <= code_addr && code_addr - gap_end < ARENA_REACH_BYTES)
            best = gap_end - ARENA_BYTES;
        else if (!best && gap_start > code_addr && gap_start - code_addr < ARENA_REACH_BYTES)
            best = gap_start;
    }
    return best;
}

uint64_t replay_map_arena(Replay *replay, uint64_t code_addr)
{
    uint64_t arena_addr = find_arena(replay->snapshot->maps, code_addr);

    if (arena_addr) {
        replay_map(replay, arena_addr, ARENA_BYTES, false);
        replay_unlock_code(replay, arena_addr + REPLAY_ARENA_DATA_BYTES, REPLAY_ARENA_CODE_BYTES);
    }
    return arena_addr;
}

static void note_calm(Replay *replay, const ReplayRun *runs, size_t count)
{
    size_t slowed = 0;

    for (size_t i = 0; i < count; i++)
        replay->least_probe_ticks = MIN(replay->least_probe_ticks, runs[i].probe_ticks);
    for (size_t i = 0; i < count; i++)
        slowed += (double)runs[i].probe_ticks > SLOWED_FACTOR * (double)replay->least_probe_ticks;
    replay->was_calm = (double)slowed <= SLOWED_PART * (double)count;
}

bool replay_run(Replay *replay, size_t count, ReplayRun *results)
{
    replay->shared->start = replay->start;
    replay->shared->run_count = (uint32_t)count;
    if (!give_order(replay, REPLAY_RUN, 0, 0))
        return false;
    memcpy(results, replay->shared->runs, count * sizeof *results);
    for (ReplayRun *run = results; run < results + count; run++) {
        run->first_sample = MIN(run->first_sample, REPLAY_MAX_SAMPLES);
        run->sample_count = MIN(run->sample_count, REPLAY_MAX_SAMPLES - run->first_sample);
        run->registers.rflags &= RFLAGS_STATUS_AND_DIRECTION;
    }
    note_calm(replay, results, count);
    return true;
}

void replay_reset(Replay *replay)
{
    give_order(replay, REPLAY_RESET, 0, 0);
}

void replay_advance(Replay *replay, const StubRegisters *registers)
{
    replay->start = *registers;
    give_order(replay, REPLAY_ADVANCE, 0, 0);
}
