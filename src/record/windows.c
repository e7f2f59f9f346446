#include "record/windows.h"

#include "base/units.h"
#include "record/regions.h"
#include "record/schedule.h"
#include "sandbox/window/window.h"

#include <stdatomic.h>

#define STACK_BYTES (64 << 10)
#define SEEN_BITS 20
#define SNAPSHOTS 20
#define MANY_LOST 0.2
// The rest of a limited pause is for stopping and resuming the thread, and one last page fault.
#define USED_SHARE_OF_PAUSE 0.7
// A process that is prepared for a window has this long to reach a stop: several of its ticks.
#define PREPARED_FOR_NS (100 * NS_PER_MS)

struct Windows {
    // While `taken`, all of this is the collector's, but for `unscheduled_ns`.
    atomic_bool taken;
    uint64_t unscheduled_ns;
    WindowRunner *runner;
    Schedule schedule;
    Regions *regions;
    SnapshotStore *snapshots;
    uint64_t keeping_ns; // part of the last pause, but not of the schedule's allowance
    uint64_t max_pause_ns;
    pid_t prepared_pid; // 0 if none is
    uint64_t prepared_ns;
    GError *unprepared;
    unsigned cut_by_pause;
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

Windows *windows_new(uint64_t max_pause_ns)
{
    Windows *windows = g_new0(Windows, 1);

    windows->max_pause_ns = max_pause_ns;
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
    g_clear_error(&windows->unprepared);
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

void windows_prepare(Windows *windows, const Note *note)
{
    window_prepare(windows->runner, note->tid, &windows->unprepared);
    windows->prepared_pid = note->pid;
    windows->prepared_ns = clock_now_ns();
    windows->taken = false;
}

// Reading a process's mappings can take longer than a limited pause, so the collector does it.
static bool check_prepared(Windows *windows, const ThreadStop *thread_stop, Notes *notes)
{
    if (windows->unprepared) {
        note_failure(windows, windows->unprepared, notes);
        g_clear_error(&windows->unprepared);
        windows->prepared_pid = 0;
    } else if (windows->prepared_pid && clock_now_ns() - windows->prepared_ns < PREPARED_FOR_NS) {
        return windows->prepared_pid == thread_stop->pid;
    } else {
        windows->taken = true;
        notes_post(notes, (Note){ NOTE_PREPARE, .pid = thread_stop->pid, .tid = thread_stop->tid });
    }
    return false;
}

static bool run_window(Windows *windows, const ThreadState *state, uint64_t start_ns,
                       GError **error)
{
    WindowLimits limits = next_limits(windows);
    uint64_t usable_ns = (uint64_t)(USED_SHARE_OF_PAUSE * (double)windows->max_pause_ns);

    if (usable_ns)
        limits.pause_ns = usable_ns - MIN(usable_ns - 1, clock_now_ns() - start_ns);
    windows->prepared_pid = 0;
    return window_run(windows->runner, state, &limits, error);
}

bool windows_take(Windows *windows, const ThreadStop *thread_stop, uint64_t span_ns, Notes *notes)
{
    uint64_t start_ns = clock_now_ns();
    g_autoptr(GError) error = NULL;
    ThreadState state;

    if (windows->max_pause_ns && !check_prepared(windows, thread_stop, notes))
        return false;
    // The first sandbox takes a stop of its own, so that no pause is longer than the others.
    if (!windows->prepared_ns) {
        windows->prepared_ns = start_ns;
        window_prepare(windows->runner, thread_stop->tid, NULL);
        return false;
    }

    g_autofree StackCopy *stack_copy = stack_copy_take(thread_stop, STACK_BYTES);
    if (!thread_state_read(thread_stop->pid, thread_stop->tid, &state, &error) ||
        !run_window(windows, &state, start_ns, &error)) {
        note_failure(windows, error, notes);
        return false;
    }

    Note note = { NOTE_WINDOW,
                  thread_stop->pid,
                  thread_stop->tid,
                  .maps = window_maps(windows->runner),
                  .stack_copy = g_steal_pointer(&stack_copy),
                  .window = { span_ns, clock_now_ns() - start_ns } };
    if (windows->snapshots)
        windows->keeping_ns = snapshot_store_offer(windows->snapshots, &state);
    windows->failures = 0;
    windows->taken = true;
    notes_post(notes, note);
    return true;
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
                        (double)(pause_ns + result->after_pause_ns) / (double)limits.time_ns);

    windows->effort += effort;
    windows->ends[result->end]++;
    windows->cut_by_pause += result->cut_by_pause;
    if (!windows->reasons[result->end])
        windows->reasons[result->end] = g_steal_pointer(&result->reason);
    schedule_took(&windows->schedule, pause_ns, effort, g_random_double());
}

void windows_store(Windows *windows, const Note *note, Window window, Capture *capture,
                   Profile *profile)
{
    g_auto(WindowResult) result = { 0 };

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
        regions_add(windows->regions, note, result.trace, capture, profile);
    }
    profile_add_window(profile, window);
}

static void warn_of_pause_limit(const Windows *windows, Profile *profile)
{
    uint64_t steps = 0;

    for (guint i = 0; i < profile->windows->len; i++)
        steps += profile_window(profile, i)->step_count;
    profile_warn(profile,
                 "Pausing a thread for at most %s cut %u of %u trace windows short. The mean "
                 "window has %s instructions, of up to %s, so fewer findings are traced and cache "
                 "misses are less certain. A higher --max-pause gives longer windows.",
                 units_duration((double)windows->max_pause_ns).text, windows->cut_by_pause,
                 profile->windows->len, units_count(steps / profile->windows->len).text,
                 units_count(WINDOW_DEFAULT_LIMITS.steps).text);
}

void windows_finish(const Windows *windows, Profile *profile)
{
    const unsigned *ends = windows->ends, total = profile->windows->len;

    if (windows->cut_by_pause > MANY_LOST * total)
        warn_of_pause_limit(windows, profile);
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
