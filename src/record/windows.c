#include "record/windows.h"

#include "record/regions.h"
#include "record/schedule.h"
#include "sandbox/window/window.h"

#include <stdatomic.h>

#define STACK_BYTES (64 << 10)
#define SEEN_BITS 20
#define SNAPSHOTS 20
#define MANY_LOST 0.2

struct Windows {
    // While `taken`, all of this is the collector's, but for `unscheduled_ns`.
    atomic_bool taken;
    uint64_t unscheduled_ns;
    WindowRunner *runner;
    Schedule schedule;
    Regions *regions;
    SnapshotStore *snapshots;
    uint64_t keeping_ns; // part of the last pause, but not of the schedule's allowance
    bool prepared;
    unsigned failures;
    double effort;                // so far, in windows that reached a limit
    uint8_t seen[1 << SEEN_BITS]; // by a hash of the runtime addresses that windows have run
    unsigned ends[WINDOW_SPIN + 1];
    char *reasons[WINDOW_SPIN + 1];
};

typedef struct {
    Windows *windows;
    Capture *capture;
    pid_t pid;
} SiteNamer;

Windows *windows_new(void)
{
    Windows *windows = g_new0(Windows, 1);

    windows->runner = window_runner_new();
    windows->regions = regions_new();
    return windows;
}

void windows_offer_to(Windows *windows, SnapshotStore *snapshots)
{
    windows->snapshots = snapshots;
}

void windows_free(Windows *windows)
{
    for (size_t i = 0; i < G_N_ELEMENTS(windows->reasons); i++)
        g_free(windows->reasons[i]);
    window_runner_free(windows->runner);
    regions_free(windows->regions);
    g_free(windows);
}

static uint8_t *seen_at(Windows *windows, uint64_t runtime_addr)
{
    return &windows->seen[(runtime_addr ^ runtime_addr >> SEEN_BITS) % sizeof windows->seen];
}

void windows_add_cpu(Windows *windows, uint64_t cpu_ns)
{
    windows->unscheduled_ns += cpu_ns;
}

bool windows_are_due(Windows *windows, const ThreadStop *thread_stop, uint64_t wall_ns)
{
    if (windows->taken || (thread_stop && !thread_stop->can_run_on))
        return false;
    schedule_add_cpu(&windows->schedule, windows->unscheduled_ns);
    windows->unscheduled_ns = 0;
    return schedule_is_due(&windows->schedule, wall_ns,
                           thread_stop && !*seen_at(windows, thread_stop->regs->rip));
}

// Once there are some of full length, more places matter more than longer stays.
static WindowLimits next_limits(const Windows *windows)
{
    WindowLimits limits = WINDOW_DEFAULT_LIMITS;

    if (windows->effort >= SNAPSHOTS) {
        limits.steps /= 2;
        limits.time_ns /= 2;
    }
    return limits;
}

// One failure may be a thread that was killed meanwhile.
static void note_failure(Windows *windows, const GError *error, Notes *notes)
{
    schedule_took(&windows->schedule, 0, 1, 1);
    if (++windows->failures == 2)
        notes_post(notes,
                   (Note){ NOTE_WARNING, .text = g_strdup_printf("Some trace windows could not be "
                                                                 "taken: %s.",
                                                                 error->message) });
}

void windows_take(Windows *windows, const ThreadStop *thread_stop, uint64_t span_ns, Notes *notes)
{
    uint64_t start_ns = clock_now_ns();
    g_autoptr(GError) error = NULL;
    WindowLimits limits = next_limits(windows);
    ThreadState state;

    // The first sandbox takes a stop of its own, so that no pause is longer than the others.
    if (!windows->prepared) {
        windows->prepared = true;
        window_prepare(windows->runner, thread_stop->tid, NULL);
        return;
    }
    if (!thread_state_read(thread_stop->pid, thread_stop->tid, &state, &error) ||
        !window_run(windows->runner, &state, &limits, &error)) {
        note_failure(windows, error, notes);
        return;
    }

    Note note = { NOTE_WINDOW,
                  thread_stop->pid,
                  thread_stop->tid,
                  .maps = maps_read(thread_stop->tid, MAPS_PLAIN, NULL),
                  .stack_copy = stack_copy_take(thread_stop, STACK_BYTES),
                  .window.span_ns = span_ns };
    note.window.pause_ns = clock_now_ns() - start_ns;
    if (windows->snapshots)
        windows->keeping_ns = snapshot_store_offer(windows->snapshots, &state);
    windows->failures = 0;
    windows->taken = true;
    notes_post(notes, note);
}

void windows_await(Windows *windows)
{
    while (windows->taken)
        g_usleep(200);
}

static SiteId name_site(void *context, uint64_t runtime_addr, const uint8_t *bytes, size_t length)
{
    const SiteNamer *namer = context;
    SiteId site =
        capture_site_with_code(namer->capture, namer->pid, runtime_addr, bytes, (unsigned)length);

    *seen_at(namer->windows, runtime_addr) = true;
    capture_add_source(namer->capture, site);
    return site;
}

static void count_end(Windows *windows, WindowResult *result, uint64_t pause_ns)
{
    WindowLimits limits = next_limits(windows);
    double effort = MAX((double)result->trace->steps->len / limits.steps,
                        (double)pause_ns / (double)limits.time_ns);

    windows->effort += effort;
    windows->ends[result->end]++;
    if (!windows->reasons[result->end])
        windows->reasons[result->end] = g_steal_pointer(&result->reason);
    schedule_took(&windows->schedule, pause_ns, effort, g_random_double());
}

void windows_store(Windows *windows, const Note *note, Window window, Capture *capture,
                   Profile *profile)
{
    g_auto(WindowResult) result = { 0 };

    if (note->maps)
        capture_add_maps(capture, note->pid, note->maps);
    window_finish(windows->runner, name_site, &(SiteNamer){ windows, capture, note->pid }, &result);
    count_end(windows, &result, note->window.pause_ns);
    window.pause_ns = note->window.pause_ns + windows->keeping_ns;
    windows->taken = false;

    window.space = capture_space(capture, note->pid);
    window.stack = stack_copy_unwind(note->stack_copy, capture, note->pid);
    window.span_ns = note->window.span_ns;
    window.step_count = result.trace->steps->len;
    window.end = result.end;
    window.syscall = result.syscall;
    if (window.step_count && result.end != WINDOW_FAULT && result.end != WINDOW_SPIN) {
        window.trace = trace_pack(result.trace);
        if (note->maps)
            regions_add(windows->regions, note, result.trace, capture, profile);
    }
    profile_add_window(profile, window);
}

void windows_finish(const Windows *windows, Profile *profile)
{
    const unsigned *ends = windows->ends, total = profile->windows->len;

    if (ends[WINDOW_FAULT] > MANY_LOST * total)
        profile_warn(profile,
                     "%u of %u trace windows were discarded because they faulted (%s). "
                     "That happens when other threads change what a window reads, or the program "
                     "handles its own faults.",
                     ends[WINDOW_FAULT], total, windows->reasons[WINDOW_FAULT]);
    if (ends[WINDOW_SPIN] > MANY_LOST * total)
        profile_warn(profile,
                     "%u of %u trace windows were discarded because the thread was "
                     "spinning, waiting for another.",
                     ends[WINDOW_SPIN], total);
    if (ends[WINDOW_UNTRANSLATABLE])
        profile_warn(profile,
                     "%u of %u trace windows ended early at code that cannot be "
                     "translated (%s).",
                     ends[WINDOW_UNTRANSLATABLE], total, windows->reasons[WINDOW_UNTRANSLATABLE]);
}
