#include "record/record.h"

#include "base/clock.h"
#include "base/units.h"
#include "profile/command_line.h"
#include "record/collector.h"
#include "record/courtesy.h"
#include "record/recount.h"
#include "record/repeat.h"
#include "record/supervisor.h"
#include "target/descriptors.h"
#include "target/host/calibrate.h"
#include "target/host/insn_timer.h"
#include "target/signals.h"
#include "target/task.h"

#include <sys/wait.h>
#include <unistd.h>

#define ROUND_NS (50 * NS_PER_MS)
// Where the CPUs are busy, each round holds up a server's requests. Twenty a second would set its
// 99th percentile of latency.
#define SERVER_ROUND_NS (500 * NS_PER_MS)
#define FLUSH_NS (500 * NS_PER_MS)
#define NOTABLE_SHARE 0.02

typedef struct {
    const RecordOptions *options;
    Profile *profile;
    Plan plan;
    Collector collector;
    Launch *launch;
    pid_t pid;
    PerfSampler *sampler;
    Notes *notes;
    SnapshotStore *snapshots;
    Supervisor *supervisor;
    TracerOutcome outcome;
    bool ended;
    Run earlier;       // the times of the runs before this one
    uint64_t flush_ns; // when the file is next written
    Rerun *rerun;
    GError *file_error;
} RecordSession;

static void session_clear(RecordSession *session)
{
    g_clear_pointer(&session->supervisor, supervisor_free);
    g_clear_pointer(&session->snapshots, snapshot_store_free);
    g_clear_pointer(&session->notes, notes_free);
    g_clear_pointer(&session->sampler, perf_sampler_free);
    collector_clear(&session->collector);
    g_clear_pointer(&session->launch, launch_free);
    g_clear_pointer(&session->rerun, rerun_free);
    plan_clear(&session->plan);
    g_clear_error(&session->file_error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordSession, session_clear)

static void name_attached(Profile *profile, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autofree char *text = NULL;
    gsize size = 0;
    TaskUsage usage;

    g_file_get_contents(path, &text, &size, NULL);
    for (gsize at = 0; at < size; at += strlen(text + at) + 1)
        g_ptr_array_add(words, text + at);
    g_ptr_array_add(words, NULL);
    if (size)
        profile_set_command(profile, (char **)words->pdata);
    // A server may have written a sentence over its arguments: "redis-server unixsocket:/run/r".
    if (size && strchr(text, ' ') && task_usage(pid, &usage))
        profile->run.program = profile_intern(profile, usage.name);
}

// Replays run on the same kind of core.
static void calibrate(const RecordSession *session)
{
    Profile *profile = session->profile;
    cpu_set_t before;
    bool moved = host_keep_to_one_core_kind(&session->plan.host, 0, &before);

    if (profile->calibrated)
        calibrate_again(&profile->machine);
    else
        profile->machine = calibrate_host();
    profile->calibrated = true;
    profile->machine.virtual_machine = session->plan.host.virtual_machine;
    if (moved)
        sched_setaffinity(0, sizeof before, &before);
}

static void describe_run(const RecordSession *session)
{
    g_autofree char *cpu_name = calibrate_cpu_name();
    Profile *profile = session->profile;

    if (session->options->argv)
        profile_set_command(profile, session->options->argv);
    else
        name_attached(profile, session->pid);
    profile->run.cpu_name = profile_intern(profile, cpu_name);
    calibrate(session);
}

static bool start_sampler(RecordSession *session, GError **error)
{
    Profile *profile = session->profile;
    Plan *plan = &session->plan;

    if (!plan_start_perf(plan, session->options, session->pid, session->collector.feed,
                         &session->sampler, error))
        return false;
    if (!plan->perf && !profile->events->len)
        profile_add_event(profile, "cpu-clock", EVENT_TIME);
    profile->run.sampler = profile_intern(profile, plan->perf ? "perf" : "ptrace");
    return plan_confirm(plan, session->options, profile, error);
}

static void note_time(RecordSession *session, uint64_t now_ns)
{
    const Collector *collector = &session->collector;

    session->profile->run.wall_ns =
        session->earlier.wall_ns + now_ns - MIN(now_ns, collector->begin_ns);
    session->profile->run.cpu_ns = session->earlier.cpu_ns + collector->clocked_ns;
}

static void pass_on_busy(RecordSession *session)
{
    GArray *pids = session->collector.busy_pids;

    for (guint i = 0; i < pids->len; i++)
        supervisor_note_busy(session->supervisor, g_array_index(pids, pid_t, i));
    g_array_set_size(pids, 0);
}

static void collect_round(RecordSession *session)
{
    g_autoptr(GArray) notes =
        notes_take(session->notes, session->plan.max_pause_ns ? SERVER_ROUND_NS : ROUND_NS);

    calibrate(session);
    if (session->sampler)
        perf_sampler_feed(session->sampler);
    pass_on_busy(session);
    if (!session->plan.max_pause_ns)
        capture_work_ahead(session->collector.capture);
    for (const Note *note = (Note *)notes->data; note < (Note *)notes->data + notes->len; note++) {
        collector_apply(&session->collector, note);
        if (note->kind == NOTE_END) {
            session->outcome = note->outcome;
            session->ended = true;
            note_time(session, note->time_ns);
        }
    }
    io_meter_read(session->collector.io, session->profile,
                  clock_now_ns() - session->collector.start_ns);
}

static void flush(RecordSession *session)
{
    if (!session->file_error)
        recording_flush(session->collector.writer, &session->file_error);
}

static void collect(RecordSession *session)
{
    bool courteous = courtesy_begin();
    const Run *run = &session->profile->run;

    for (; !session->ended; collect_round(session)) {
        uint64_t now_ns = clock_now_ns();

        if (now_ns < session->flush_ns)
            continue;
        session->flush_ns = now_ns + FLUSH_NS;
        note_time(session, now_ns);
        flush(session);
        // A launched program has the terminal to itself.
        if (!session->launch)
            progress_status(session->options->progress, "recording: %s, %s samples; Ctrl-C ends it",
                            units_duration((double)run->wall_ns).text,
                            units_count(session->collector.samples).text);
    }
    if (courteous)
        courtesy_end();
}

static bool start_supervisor(RecordSession *session, GError **error)
{
    Collector *collector = &session->collector;
    int seize_errno;

    collector->begin_ns = clock_now_ns();
    collector->start_ns = collector->start_ns ?: collector->begin_ns;
    collector->begin_ns += session->options->delay_ns;
    session->notes = notes_new();
    session->supervisor =
        supervisor_start((ObserverSetup){ session->options, &session->plan, session->notes,
                                          collector->windows, collector->begin_ns },
                         session->launch, &seize_errno);
    return !seize_errno || plan_drop_ptrace(&session->plan, seize_errno, session->profile, error);
}

static bool start_program(RecordSession *session, GError **error)
{
    g_autofree char *description = NULL;

    if (!start_supervisor(session, error)) {
        supervisor_dismiss(session->supervisor);
        return false;
    }
    description = plan_describe(&session->plan);
    if (session->options->sampler == SAMPLER_AUTO)
        progress_notice(session->options->progress, "%s", description);
    if (session->options->runs > 1 && !rerun_obstacle(session->rerun))
        progress_notice(
            session->options->progress, "the program will run %u times%s (after the first, %s)",
            session->options->runs, session->options->count ? ", and once more to be counted" : "",
            rerun_describe());
    else if (session->options->count && !rerun_obstacle(session->rerun))
        progress_notice(session->options->progress,
                        "the program will run twice: sampled, then counted");
    return !session->launch || launch_release(session->launch, error);
}

// The kernel's total for a whole run also has the time after the last sample.
static void settle_cpu_time(RecordSession *session)
{
    const TracerOutcome *outcome = &session->outcome;
    const Plan *plan = &session->plan;
    uint64_t total_ns = session->options->delay_ns ? 0 : outcome->user_ns + outcome->kernel_ns;
    uint64_t clocked_ns = session->collector.clocked_ns;

    session->profile->run.cpu_ns = session->earlier.cpu_ns + MAX(clocked_ns, total_ns);
    if (!plan_misses_kernel_time(plan) || !clocked_ns ||
        (total_ns && (double)outcome->kernel_ns < NOTABLE_SHARE * (double)total_ns))
        return;
    if (total_ns)
        collector_add_unseen(&session->collector, session->pid, outcome->kernel_ns);
    profile_warn(session->profile,
                 "perf may sample only user code here, so time in the kernel is %s.",
                 total_ns ? "unattributed" : "left out");
}

static void warn_of_ending(const RecordSession *session)
{
    int status = session->outcome.wait_status;

    if (status != -1 && WIFSIGNALED(status))
        profile_warn(session->profile,
                     "The program was ended by signal %d (%s); this is the run "
                     "until then.",
                     WTERMSIG(status), g_strsignal(WTERMSIG(status)));
    if (session->options->delay_ns && !session->profile->run.wall_ns)
        profile_warn(session->profile, "The run ended before --delay was over.");
    if (!session->launch && session->plan.tracer_samples_kernel)
        profile_warn(session->profile,
                     "A running process is sampled by interrupts, which seldom catch the code just "
                     "before a system call. Launch the program with unskid to avoid that bias.");
}

// Returns whether the program is to run again.
static bool end_run(RecordSession *session)
{
    int wait_status = session->outcome.wait_status;

    g_clear_pointer(&session->supervisor, supervisor_free);
    perf_feed_finish(session->collector.feed);
    if (session->profile->windows->len)
        insn_timer_run(session->profile);
    settle_cpu_time(session);
    if (session->rerun)
        rerun_end_run(session->rerun, session->launch, wait_status);
    return repeat_after_run(session->options, session->rerun, wait_status, session->profile);
}

// If it fails once there is a supervisor, the run is still to be collected.
static bool start_next_run(RecordSession *session, GError **error)
{
    g_clear_pointer(&session->notes, notes_free);
    g_clear_pointer(&session->sampler, perf_sampler_free);
    g_clear_pointer(&session->launch, launch_free);
    session->earlier = session->profile->run;
    session->collector.clocked_ns = 0;
    session->ended = false;
    session->launch = rerun_launch(session->rerun, error);
    if (!session->launch)
        return false;
    session->pid = launch_pid(session->launch);
    if (!start_sampler(session, error))
        return false;
    if (start_supervisor(session, error))
        return launch_release(session->launch, error);
    supervisor_dismiss(session->supervisor);
    return false;
}

static bool collect_runs(RecordSession *session, GError **error)
{
    bool started = true;

    for (collect(session); end_run(session) && started; collect(session)) {
        started = start_next_run(session, error);
        if (!session->supervisor)
            break;
    }
    g_prefix_error(error, "a later run failed to start: ");
    return started;
}

static void finish(RecordSession *session)
{
    Collector *collector = &session->collector;

    progress_status(session->options->progress, "finishing the recording");
    capture_finish(collector->capture);
    io_meter_finish(collector->io, session->profile);
    windows_finish(collector->windows, session->profile);
    warn_of_ending(session);
    session->profile->run.finished = true;
    flush(session);
    if (session->snapshots) {
        prove_run(session->snapshots, &session->options->prove, session->profile,
                  collector->capture, session->options->progress);
        flush(session);
    }
}

static bool prepare(RecordSession *session, GError **error)
{
    const RecordOptions *options = session->options;

    if ((options->count || options->runs > 1) &&
        !(session->rerun = rerun_new(options->argv, error)))
        return false;
    if (options->argv && !(session->launch = launch_new(options->argv, error)))
        return false;
    if (session->launch)
        descriptors_drop(options->path, options->report_path,
                         session->rerun && !rerun_obstacle(session->rerun));
    session->pid = session->launch ? launch_pid(session->launch) : session->plan.pid;
    collector_init(&session->collector, &session->plan, session->profile);
    session->snapshots = prove_snapshot_store_new(&options->prove, !session->launch);
    windows_offer_to(session->collector.windows, session->snapshots);
    capture_map_sources(session->collector.capture, options->source_maps);
    describe_run(session);
    if (!start_sampler(session, error))
        return false;
    if (!session->launch)
        collector_meet(&session->collector, session->pid);
    return true;
}

static bool add_counts(RecordSession *session, GError **error)
{
    g_clear_pointer(&session->sampler, perf_sampler_free);
    rerun_end_run(session->rerun, session->launch, session->profile->run.wait_status);
    g_clear_pointer(&session->launch, launch_free);

    bool counted = recount(session->options, session->rerun, session->profile,
                           session->collector.capture, error);
    flush(session);
    return counted;
}

static bool run_session(const RecordOptions *options, Profile *profile, GError **error)
{
    g_auto(RecordSession) session = { .options = options, .profile = profile };

    if (!plan_choose(options, &session.plan, error) ||
        !recording_check_path(options->path, error) || !prepare(&session, error) ||
        !start_program(&session, error))
        return false;
    session.collector.writer = recording_create(options->path, profile, &session.file_error);
    if (session.file_error && !session.launch)
        supervisor_dismiss(session.supervisor);

    bool collected = collect_runs(&session, error);
    finish(&session);
    if (!collected || (options->count && !add_counts(&session, error)))
        return false;
    if (!session.file_error) {
        recording_note_location(session.collector.writer, profile);
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&session.file_error));
    return false;
}

bool record_run(const RecordOptions *options, Profile *profile, GError **error)
{
    if (options->argv)
        return run_session(options, profile, error);

    SavedSignals signals = signals_hold();
    bool done = run_session(options, profile, error);
    signals_release(&signals);
    return done;
}

char *record_try_perf(void)
{
    RecordOptions options = { .argv = (char *[]){ NULL } };
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    g_auto(RecordSession) session = { .options = &options, .profile = profile, .pid = getpid() };

    if (plan_choose(&options, &session.plan, NULL)) {
        collector_init(&session.collector, &session.plan, profile);
        start_sampler(&session, NULL);
    }
    return g_steal_pointer(&session.plan.perf_refusal);
}
