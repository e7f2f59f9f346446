#include "prove/stage.h"

#include "arch/x86/variant/variant.h"
#include "base/clock.h"

#include <elf.h>
#include <math.h>
#include <signal.h>

#define SURVEY_NS (20 * NS_PER_MS)
#define SAMPLE_NS 40000
// A shorter span than this has too few samples, so its share is taken from so much.
#define LEAST_SPAN_NS (3 * NS_PER_MS)
#define ENOUGH_SAMPLES 1500
#define MOST_SURVEYS 100
#define MOST_SEGMENTS 32

typedef struct {
    uint64_t runtime_addr;
    uint64_t time_ns; // roughly, since the window's start
} SurveySample;

static void survey_once(Stage *stage)
{
    Replay *replay = stage->replay;
    ReplayRun run = { .code_addr = replay->start.rip,
                      .limit_ns = SURVEY_NS,
                      .sample_ns = SAMPLE_NS };

    replay->shared->runs[0] = run;
    if (!replay_run(replay, 1, &run))
        return;
    for (uint64_t i = 0; i < run.sample_count; i++)
        g_array_append_vals(
            stage->samples,
            &(SurveySample){ replay->shared->samples[run.first_sample + i], i * SAMPLE_NS }, 1);
}

// The access log and the bulk bytes share a mapping, as no variant has both.
static void map_stream(Stage *stage)
{
    Replay *replay = stage->replay;
    uint64_t start =
        (replay->window->placement.base_addr + REPLAY_SPARE_OFFSET) & -REPLAY_HUGE_PAGE_BYTES;
    uint64_t size = REPLAY_HUGE_PAGE_BYTES + STAGE_STREAM_BYTES;

    G_STATIC_ASSERT(VARIANT_STREAM_MARGIN <= REPLAY_HUGE_PAGE_BYTES &&
                    REPLAY_HUGE_PAGE_BYTES + STAGE_STREAM_BYTES < VARIANT_LOG_DISTANCE);
    stage->stream_end = start + size;
    stage->bulk_addr = start + VARIANT_LOG_DISTANCE;
    replay_map(replay, start, size, false);
    replay_map(replay, stage->bulk_addr, size, true);
}

// The first run takes the page faults, and the second says how long the window is.
Stage *stage_new(const Snapshot *window, GError **error)
{
    Replay *replay = replay_new(window, error);

    if (!replay)
        return NULL;
    Stage *stage = g_new(Stage, 1);

    *stage =
        (Stage){ .replay = replay, .samples = g_array_new(false, false, sizeof(SurveySample)) };
    map_stream(stage);
    for (int i = 0; i < 2; i++) {
        replay->shared->runs[0] =
            (ReplayRun){ .code_addr = replay->start.rip, .limit_ns = SURVEY_NS };
        replay_run(replay, 1, &stage->native);
    }
    survey_once(stage);
    return stage;
}

void stage_free(Stage *stage)
{
    replay_free(stage->replay);
    g_array_unref(stage->samples);
    g_free(stage);
}

void stage_survey_fully(Stage *stage)
{
    for (int i = 0; i < MOST_SURVEYS && stage->samples->len < ENOUGH_SAMPLES; i++)
        survey_once(stage);
}

double stage_share(const Stage *stage, Scope *scope, uint64_t bias, uint64_t span_ns, double *error)
{
    double inside = 0, all = 0;

    for (guint i = 0; i < stage->samples->len; i++) {
        const SurveySample *sample = &g_array_index(stage->samples, SurveySample, i);

        if (sample->time_ns <= MAX(span_ns, LEAST_SPAN_NS)) {
            inside += scope_has(scope, sample->runtime_addr - bias);
            all++;
        }
    }
    *error = all > 0 ? sqrt(inside * (all - inside) / all) / all : 0;
    return all > 0 ? inside / all : 0;
}

const char *stage_ending(const Stage *stage, const ReplayRun *run)
{
    const MapsEntry *entry = maps_find(stage->replay->window->maps, run->fault_addr);

    if (run->signal == SIGALRM)
        return "the replay ran past its time limit";
    if (run->signal == SIGSYS)
        return "the replay reached a system call too soon";
    if (run->signal == SIGSEGV && entry && g_str_has_prefix(entry->path, "[vvar"))
        return "the replay read the clock too soon";
    if (run->signal == SIGSEGV && entry && stage->replay->window->cut_short)
        return STAGE_CUT_SHORT;
    return "the replay crashed";
}

// The bias of the ELF file whose header is mapped at `header_addr`; 0 if there is none.
static uint64_t bias_of(const Snapshot *window, uint64_t header_addr)
{
    Elf64_Ehdr header = { 0 };

    snapshot_read(window, header_addr, (uint8_t *)&header, sizeof header);
    for (size_t i = 0;
         !memcmp(header.e_ident, ELFMAG, SELFMAG) && i < MIN(header.e_phnum, MOST_SEGMENTS); i++) {
        Elf64_Phdr segment = { 0 };

        snapshot_read(window, header_addr + header.e_phoff + i * sizeof segment,
                      (uint8_t *)&segment, sizeof segment);
        if (segment.p_type == PT_LOAD)
            return header_addr - (segment.p_vaddr - segment.p_offset);
    }
    return 0;
}

static bool has_code(const Snapshot *window, const Site *site, uint64_t bias)
{
    uint8_t bytes[INSN_MAX_BYTES];

    return snapshot_read(window, site->elf_addr + bias, bytes, site->length) == site->length &&
           memcmp(bytes, site->bytes, site->length) == 0;
}

bool stage_locate(const Snapshot *window, const Profile *profile, SiteId site, uint64_t *bias)
{
    const Site *wanted = profile_site(profile, site);
    const Object *object = profile_object(profile, wanted->object);

    for (size_t i = 0; object->kind == OBJECT_FILE && i < window->maps->count; i++) {
        const MapsEntry *entry = &window->maps->entries[i];

        if (!entry->file_offset && g_str_has_prefix(entry->path, object->path) &&
            has_code(window, wanted, *bias = bias_of(window, entry->start)))
            return true;
    }
    return object->kind == OBJECT_JIT && has_code(window, wanted, *bias = 0);
}
