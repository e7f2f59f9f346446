#include "record/counting/counted.h"

#include "profile/command_line.h"
#include "record/counting/measure.h"
#include "record/counting/rerun.h"
#include "store/recording.h"
#include "target/descriptors.h"
#include "target/host/calibrate.h"

#define HOT_SHARE 1e-4 // of all executions or faults, for one instruction

static void add_hot_code(Profile *profile, Capture *capture)
{
    double executions = 0, faults = 0;

    for (guint i = 0; i < profile->counts->len; i++) {
        executions += (double)g_array_index(profile->counts, Count, i).executions;
        faults += (double)g_array_index(profile->counts, Count, i).faults;
    }
    for (guint i = 0; i < profile->counts->len; i++) {
        Count count = g_array_index(profile->counts, Count, i);

        if ((double)count.executions > HOT_SHARE * executions)
            capture_add_function(capture, count.site);
        else if (count.part == PART_PROGRAM || (double)count.faults > HOT_SHARE * faults)
            capture_add_source(capture, count.site);
    }
}

bool counted_run(Launch *launch, Profile *profile, Capture *capture, GError **error)
{
    bool complete = count_program(launch, profile, capture, error);

    add_hot_code(profile, capture);
    return complete;
}

// `rerun` may be NULL.
static bool count(const CountOptions *options, Rerun *rerun, Profile *profile, GError **error)
{
    G_GNUC_UNUSED g_auto(Personality) personality = count_fix_addresses();
    g_autoptr(Launch) launch = launch_new(options->argv, error);
    g_autoptr(Capture) capture = capture_new_live(profile);

    descriptors_drop(options->path, options->report_path, rerun && !rerun_obstacle(rerun));
    capture_map_sources(capture, options->source_maps);
    bool complete = launch && counted_run(launch, profile, capture, error);
    capture_finish(capture);
    profile->run.wait_status = profile->counting.wait_status;
    profile->run.finished = true;
    if (rerun && launch)
        rerun_end_run(rerun, launch, profile->run.wait_status);
    return complete;
}

static bool count_and_measure(const CountOptions *options, Profile *profile, GError **error)
{
    g_autoptr(Rerun) rerun = rerun_new(options->argv, error);

    if (rerun && !rerun_obstacle(rerun))
        progress_notice(options->progress,
                        "the program will run twice, to measure the observed events "
                        "with this host's counters; --once prevents that");
    if (!rerun || !count(options, rerun, profile, error))
        return false;
    if (rerun_obstacle(rerun)) {
        profile_warn(profile,
                     "The observed events were not measured, because the program could not run a "
                     "second time: %s.",
                     rerun_obstacle(rerun));
        return true;
    }
    progress_notice(options->progress, "running the program a second time (%s)", rerun_describe());

    g_autoptr(Launch) launch = rerun_launch(rerun, error);
    return launch && measure_observations(launch, profile, error);
}

static bool save(const char *path, Profile *profile, GError **error)
{
    g_autoptr(RecordingWriter) writer = recording_create(path, profile, error);

    if (!writer || !recording_flush(writer, error))
        return false;
    recording_note_location(writer, profile);
    return true;
}

bool counted_record(const CountOptions *options, Profile *profile, GError **error)
{
    g_autofree char *cpu_name = calibrate_cpu_name();

    if (options->path && !recording_check_path(options->path, error))
        return false;
    profile_set_command(profile, options->argv);
    profile->run.cpu_name = profile_intern(profile, cpu_name);

    bool done = !options->once && measure_is_possible(profile)
                    ? count_and_measure(options, profile, error)
                    : count(options, NULL, profile, error);
    if (options->path && profile->counting.done)
        done &= save(options->path, profile, done ? error : NULL);
    return done;
}
