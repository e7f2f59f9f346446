#include "prove/replay/loaded.h"

#include "arch/x86/variant/variant.h"
#include "base/clock.h"

#include <elf.h>
#include <math.h>
#include <signal.h>

#define NATIVE_RUN_NS (20 * NS_PER_MS) // twice a timed replay
#define SAMPLE_NS 40000                // ten times what a timer signal costs
// A shorter span than this has too few samples, so its share is taken from so much.
#define LEAST_SPAN_NS (3 * NS_PER_MS)
#define ENOUGH_SAMPLES 1500 // for a standard error of at most 1.3 points
#define MOST_NATIVE_RUNS 100
#define MOST_SEGMENTS 32

typedef struct {
    uint64_t runtime_addr;
    uint64_t time_ns; // roughly, since the snapshot's start
} NativeSample;

static void sample_once(LoadedSnapshot *loaded)
{
    Replay *replay = loaded->replay;
    ReplayRun run = { .code_addr = registers_pc(&replay->start),
                      .limit_ns = NATIVE_RUN_NS,
                      .sample_ns = SAMPLE_NS };

    replay->shared->runs[0] = run;
    if (!replay_run(replay, 1, &run))
        return;
    for (uint64_t i = 0; i < run.sample_count; i++)
        g_array_append_vals(
            loaded->samples,
            &(NativeSample){ replay->shared->samples[run.first_sample + i], i * SAMPLE_NS }, 1);
}

// The access log and the bulk bytes share a mapping, as no variant has both.
static void map_stream(LoadedSnapshot *loaded)
{
    Replay *replay = loaded->replay;
    uint64_t start =
        (replay->snapshot->placement.base_addr + REPLAY_SPARE_OFFSET) & -REPLAY_HUGE_PAGE_BYTES;
    uint64_t size = REPLAY_HUGE_PAGE_BYTES + LOADED_STREAM_BYTES;

    G_STATIC_ASSERT(VARIANT_STREAM_MARGIN <= REPLAY_HUGE_PAGE_BYTES &&
                    REPLAY_HUGE_PAGE_BYTES + LOADED_STREAM_BYTES < VARIANT_LOG_DISTANCE);
    loaded->stream_end = start + size;
    loaded->bulk_addr = start + VARIANT_LOG_DISTANCE;
    replay_map(replay, start, size, false);
    replay_map(replay, loaded->bulk_addr, size, true);
}

// The first run takes the page faults, and the second says how long the snapshot is.
LoadedSnapshot *loaded_new(const Snapshot *snapshot, GError **error)
{
    Replay *replay = replay_new(snapshot, error);

    if (!replay)
        return NULL;
    LoadedSnapshot *loaded = g_new(LoadedSnapshot, 1);

    *loaded = (LoadedSnapshot){ .replay = replay,
                                .samples = g_array_new(false, false, sizeof(NativeSample)) };
    map_stream(loaded);
    for (int i = 0; i < 2; i++) {
        replay->shared->runs[0] =
            (ReplayRun){ .code_addr = registers_pc(&replay->start), .limit_ns = NATIVE_RUN_NS };
        replay_run(replay, 1, &loaded->native);
    }
    sample_once(loaded);
    return loaded;
}

void loaded_free(LoadedSnapshot *loaded)
{
    replay_free(loaded->replay);
    g_array_unref(loaded->samples);
    g_free(loaded);
}

void loaded_sample_fully(LoadedSnapshot *loaded)
{
    for (int i = 0; i < MOST_NATIVE_RUNS && loaded->samples->len < ENOUGH_SAMPLES; i++)
        sample_once(loaded);
}

double loaded_share(const LoadedSnapshot *loaded, Scope *scope, uint64_t bias, uint64_t span_ns,
                    double *error)
{
    double inside = 0, all = 0;

    for (guint i = 0; i < loaded->samples->len; i++) {
        const NativeSample *sample = &g_array_index(loaded->samples, NativeSample, i);

        if (sample->time_ns <= MAX(span_ns, LEAST_SPAN_NS)) {
            inside += scope_has(scope, sample->runtime_addr - bias);
            all++;
        }
    }
    *error = all > 0 ? sqrt(inside * (all - inside) / all) / all : 0;
    return all > 0 ? inside / all : 0;
}

ExperimentProblem loaded_ending(const LoadedSnapshot *loaded, const ReplayRun *run)
{
    const MapsEntry *entry = maps_find(loaded->replay->snapshot->maps, run->fault_addr);

    if (run->signal == SIGALRM)
        return PROBLEM_RAN_TOO_LONG;
    if (run->signal == SIGSYS)
        return PROBLEM_SYSTEM_CALL;
    if (run->signal == SIGSEGV && entry && g_str_has_prefix(entry->path, "[vvar"))
        return PROBLEM_CLOCK;
    if (run->signal == SIGSEGV && entry && loaded->replay->snapshot->cut_short)
        return PROBLEM_CUT_SHORT;
    return PROBLEM_CRASHED;
}

// The bias of the ELF file whose header is mapped at `header_addr`; 0 if there is none.
static uint64_t bias_of(const Snapshot *snapshot, uint64_t header_addr)
{
    Elf64_Ehdr header = { 0 };

    snapshot_read(snapshot, header_addr, (uint8_t *)&header, sizeof header);
    for (size_t i = 0;
         !memcmp(header.e_ident, ELFMAG, SELFMAG) && i < MIN(header.e_phnum, MOST_SEGMENTS); i++) {
        Elf64_Phdr segment = { 0 };

        snapshot_read(snapshot, header_addr + header.e_phoff + i * sizeof segment,
                      (uint8_t *)&segment, sizeof segment);
        if (segment.p_type == PT_LOAD)
            return header_addr - (segment.p_vaddr - segment.p_offset);
    }
    return 0;
}

static bool has_code(const Snapshot *snapshot, const Site *site, uint64_t bias)
{
    uint8_t bytes[INSN_MAX_BYTES];

    return snapshot_read(snapshot, site->elf_addr + bias, bytes, site->length) == site->length &&
           memcmp(bytes, site->bytes, site->length) == 0;
}

bool loaded_locate(const Snapshot *snapshot, const Profile *profile, SiteId site, uint64_t *bias)
{
    const Site *wanted = profile_site(profile, site);
    const Object *object = profile_object(profile, wanted->object);

    for (size_t i = 0; object->kind == OBJECT_FILE && i < snapshot->maps->count; i++) {
        const MapsEntry *entry = &snapshot->maps->entries[i];

        if (!entry->file_offset && g_str_has_prefix(entry->path, object->path) &&
            has_code(snapshot, wanted, *bias = bias_of(snapshot, entry->start)))
            return true;
    }
    return object->kind == OBJECT_JIT && has_code(snapshot, wanted, *bias = 0);
}
