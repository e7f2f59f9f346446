#include "record/windows.h"

#include "base/units.h"
#include "base/worker.h"
#include "record/courtesy.h"
#include "record/regions.h"
#include "record/schedule.h"
#include "record/window_job.h"
#include "target/task.h"

#include <stdatomic.h>

#define STACK_BYTES (64 << 10)
#define SEEN_BITS 20
#define MANY_LOST 0.2
#define MOST_UNSTORED 16 // each trace takes a few megabytes until it is packed
// The rest of a limited pause is for stopping and resuming the thread, and one last page fault.
#define USED_SHARE_OF_PAUSE 0.7
// A process that is prepared for a window has this long to reach a stop: several of its ticks.
#define PREPARED_FOR_NS (100 * NS_PER_MS)

struct Windows {
    Worker *helper; // prepares the sandbox and reads its logs
    atomic_uint unstored;
    uint64_t unscheduled_ns; // the supervisor's
    Regions *regions;        // the collector's

    // While `taken`, the rest is the helper's, and else the supervisor's.
    atomic_bool taken;
    WindowJob *job; // to be read; NULL if the helper is to prepare for `prepared_tid`
    WindowRunner *runner;
    Schedule schedule;
    SnapshotStore *snapshots;
    pid_t prepared_pid, prepared_tid; // 0 if none is
    uint64_t prepared_ns;
    GError *unprepared;
    unsigned cut_by_pause;
    unsigned failures;
    uint8_t seen[1 << SEEN_BITS]; // by a hash of the runtime addresses that windows have run
    unsigned ends[WINDOW_SPIN + 1];
    char *reasons[WINDOW_SPIN + 1];
};

static void help(gpointer task, gpointer data);

Windows *windows_new(uint64_t max_pause_ns)
{
    Windows *windows = g_new0(Windows, 1);

    windows->schedule.max_pause_ns = max_pause_ns;
    windows->runner = window_runner_new();
    windows->regions = regions_new();
    return windows;
}

void windows_offer_to(Windows *windows, SnapshotStore *snapshots)
{
    windows->snapshots = snapshots;
    windows->schedule.keeps_pace = snapshots != NULL;
}

void windows_free(Windows *windows)
{
    g_clear_pointer(&windows->helper, worker_free);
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
    if (windows->taken || windows->unstored >= MOST_UNSTORED ||
        (thread_stop && !thread_stop->can_run_on))
        return false;
    schedule_add_cpu(&windows->schedule, windows->unscheduled_ns);
    windows->unscheduled_ns = 0;
    return schedule_is_due(&windows->schedule, wall_ns,
                           thread_stop && !*seen_at(windows, thread_stop->regs->rip));
}

static WindowLimits next_limits(const Windows *windows)
{
    WindowLimits limits = WINDOW_DEFAULT_LIMITS;

    limits.steps /= schedule_length_divisor(&windows->schedule);
    limits.time_ns /= schedule_length_divisor(&windows->schedule);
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

static void call_helper(Windows *windows)
{
    if (!windows->helper)
        windows->helper = worker_new("unskid-windows", help, NULL);
    windows->taken = true;
    worker_hand_over(windows->helper, windows);
}

static void ask_to_prepare(Windows *windows, pid_t pid, pid_t tid)
{
    windows->prepared_pid = pid;
    windows->prepared_tid = tid;
    call_helper(windows);
}

// With a limited pause, each window is prepared anyway.
void windows_expect(Windows *windows, pid_t pid)
{
    if (!windows->helper && !windows->schedule.max_pause_ns)
        ask_to_prepare(windows, pid, pid);
}

// Reading a process's mappings can take longer than a limited pause, so the helper does it.
static bool check_prepared(Windows *windows, const ThreadStop *thread_stop, Notes *notes)
{
    if (windows->unprepared) {
        note_failure(windows, windows->unprepared, notes);
        g_clear_error(&windows->unprepared);
        windows->prepared_pid = 0;
    } else if (windows->prepared_pid && clock_now_ns() - windows->prepared_ns < PREPARED_FOR_NS) {
        return windows->prepared_pid == thread_stop->pid;
    } else {
        ask_to_prepare(windows, thread_stop->pid, thread_stop->tid);
    }
    return false;
}

static bool run_window(Windows *windows, const ThreadState *state, uint64_t start_ns,
                       GError **error)
{
    WindowLimits limits = next_limits(windows);
    uint64_t usable_ns = (uint64_t)(USED_SHARE_OF_PAUSE * (double)windows->schedule.max_pause_ns);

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

    if (windows->schedule.max_pause_ns && !check_prepared(windows, thread_stop, notes))
        return false;
    // The first sandbox takes too long to start during a pause.
    if (!windows->helper) {
        ask_to_prepare(windows, thread_stop->pid, thread_stop->tid);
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
                  .window = { span_ns, clock_now_ns() - start_ns, NULL } };
    note.window.job = windows->job = window_job_new(note.window.pause_ns);
    // Snapshots are part of the pause, but not of the schedule's allowance.
    if (windows->snapshots)
        note.window.pause_ns += snapshot_store_offer(windows->snapshots, &state);
    windows->failures = 0;
    windows->unstored++;
    call_helper(windows);
    notes_post(notes, note);
    return true;
}

void windows_await(Windows *windows)
{
    while (windows->taken)
        g_usleep(200);
}

static void count_end(Windows *windows, WindowResult *result, uint64_t pause_ns)
{
    WindowLimits limits = next_limits(windows);
    double effort = MAX((double)result->trace->steps->len / limits.steps,
                        (double)(pause_ns + result->after_pause_ns) / (double)limits.time_ns);

    windows->ends[result->end]++;
    windows->cut_by_pause += result->cut_by_pause;
    if (!windows->reasons[result->end])
        windows->reasons[result->end] = g_steal_pointer(&result->reason);
    schedule_took(&windows->schedule, pause_ns, effort, g_random_double());
}

static void read_window(Windows *windows, WindowJob *job)
{
    window_job_read(job, windows->runner);
    for (guint i = 0; i < job->instructions->len; i++)
        *seen_at(windows, g_array_index(job->instructions, RanInstruction, i).runtime_addr) = true;
    count_end(windows, &job->result, job->pause_ns);
    window_job_hand_over(job);
}

static void help(gpointer task, G_GNUC_UNUSED gpointer data)
{
    Windows *windows = task;

    courtesy_begin();
    if (windows->job) {
        read_window(windows, g_steal_pointer(&windows->job));
    } else {
        g_clear_error(&windows->unprepared);
        window_prepare(windows->runner, windows->prepared_tid, &windows->unprepared);
        windows->prepared_ns = clock_now_ns();
    }
    windows->taken = false;
}

void windows_store(Windows *windows, const Note *note, Window window, Capture *capture,
                   Profile *profile)
{
    WindowJob *job = note->window.job;
    const WindowResult *result = &job->result;
    TaskStatus status;

    if (task_status(note->tid, &status) && status.store_bypass_disabled)
        profile->machine.store_bypass_disabled = 1;
    capture_add_maps(capture, note->pid, note->maps);
    window_job_name_sites(job, capture, note->pid);
    window.pause_ns = note->window.pause_ns;
    window.space = capture_space(capture, note->pid);
    window.stack = stack_copy_unwind(note->stack_copy, capture, note->pid);
    window.span_ns = note->window.span_ns;
    window.step_count = result->trace->steps->len;
    window.end = result->end;
    window.syscall = result->syscall;
    if (window.step_count && result->end != WINDOW_FAULT && result->end != WINDOW_SPIN) {
        window.trace = trace_pack(result->trace);
        regions_add(windows->regions, note, result->trace, capture, profile);
    }
    profile_add_window(profile, window);
    window_job_free(job);
    windows->unstored--;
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
                 units_duration((double)windows->schedule.max_pause_ns).text, windows->cut_by_pause,
                 profile->windows->len, units_count(steps / MAX(profile->windows->len, 1)).text,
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
