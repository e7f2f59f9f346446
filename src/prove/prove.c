// Loads one snapshot after another, and shares the time among the experiments that run in them.
#include "prove/prove.h"

#include "analysis/analyse.h"
#include "prove/agenda.h"
#include "prove/plan/location.h"
#include "target/signals.h"

// A second copies about a gigabyte. A server's clients would notice that long a pause.
#define PAUSE_LIMIT_NS NS_PER_S
#define ATTACHED_PAUSE_LIMIT_NS (200 * NS_PER_MS)
// A reading that waits for a calm core gets at most this part of all the time. Five hotspots take
// some 30 readings, which then use a third of it.
#define READING_PART (1.0 / 100)
// Precision is counted in points of the run, so one that holds less than this needs less time.
#define LARGE_SHARE 0.2
// After this part of the time, results are no longer refined, and only what leads goes on.
#define HURRY_PART (1.0 / 4)

typedef struct {
    Agenda *agenda;
    Progress *progress;
    uint64_t deadline_ns, hurry_ns, reading_ns;
    uint64_t least_probe_ticks; // of all the replays so far
    ExperimentProblem failure;  // why snapshots could not be used
    const char *detail;
} Campaign;

SnapshotStore *prove_snapshot_store_new(const ProveOptions *options, bool attached)
{
    if (!options->leading && !options->locations)
        return NULL;
    return snapshot_store_new(options->memory_bytes,
                              attached ? ATTACHED_PAUSE_LIMIT_NS : PAUSE_LIMIT_NS);
}

static void note_error(Campaign *campaign, const GError *error)
{
    campaign->failure = error ? PROBLEM_OTHER : PROBLEM_NO_SNAPSHOT;
    campaign->detail = error ? profile_intern(campaign->agenda->profile, error->message) : NULL;
}

static void show_progress(const Campaign *campaign, uint64_t left_ns)
{
    progress_status(campaign->progress, "experiments: %u of %u done, at most %u s left",
                    agenda_candidates_done(campaign->agenda), campaign->agenda->candidates->len,
                    (unsigned)(left_ns / NS_PER_S + 1));
}

// When time is short, each reading gets an equal part of it, less some for loading snapshots. A
// first reading is taken even past the deadline, or those that come last would never get one.
static void take_reading(Campaign *campaign, Series *series, LoadedSnapshot *loaded)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t left_ns = campaign->deadline_ns - MIN(now_ns, campaign->deadline_ns);

    if (now_ns >= campaign->hurry_ns)
        agenda_hurry(campaign->agenda);
    if (series_is_done(series) || (!left_ns && series->readings->len))
        return;
    uint64_t part_ns = left_ns * 3 / 4 / agenda_readings_wanted(campaign->agenda);
    double size = series->candidate->location || series->candidate->is_next_suspect
                      ? 1
                      : MIN(candidate_blame(series->candidate) / LARGE_SHARE, 1);

    show_progress(campaign, left_ns);
    series_try(series, loaded,
               now_ns + MIN(part_ns, (uint64_t)(size * (double)campaign->reading_ns)));
}

static void use_snapshot(Campaign *campaign, const Snapshot *snapshot)
{
    const GPtrArray *series = campaign->agenda->series;
    g_autoptr(GError) error = NULL;
    g_autoptr(LoadedSnapshot) loaded = loaded_new(snapshot, &error);

    if (!loaded) {
        note_error(campaign, error);
        return;
    }
    Replay *replay = loaded->replay;

    replay->least_probe_ticks = MIN(replay->least_probe_ticks, campaign->least_probe_ticks);
    for (guint i = 0; !replay->failure && i < series->len; i++)
        take_reading(campaign, series->pdata[i], loaded);
    campaign->least_probe_ticks = replay->least_probe_ticks;
    agenda_review(campaign->agenda);
}

// The recorder holds signals back, so Ctrl-C costs only the experiments that are still to run.
static bool must_stop(Campaign *campaign)
{
    for (int number; (number = signals_take(0, NULL));) {
        if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) {
            campaign->failure = PROBLEM_INTERRUPTED;
            return true;
        }
    }
    bool late = clock_now_ns() >= campaign->deadline_ns;

    if (late)
        campaign->failure = PROBLEM_OUT_OF_TIME;
    return late;
}

// The middle first, then the quarters and so on, so that those used are spread over the run.
static void use_snapshots(Campaign *campaign, const GPtrArray *kept)
{
    for (guint step = 1u << g_bit_storage(kept->len); step > 1; step /= 2) {
        for (guint at = step / 2; at <= kept->len; at += step) {
            if (!agenda_readings_wanted(campaign->agenda) || must_stop(campaign))
                return;
            use_snapshot(campaign, kept->pdata[at - 1]);
        }
    }
}

static void run_campaign(Campaign campaign, const SnapshotStore *snapshots)
{
    if (!snapshots->kept->len)
        note_error(&campaign, snapshots->failure);
    use_snapshots(&campaign, snapshots->kept);
    progress_status(campaign.progress, "%s", "");
    agenda_finish(campaign.agenda, campaign.failure, campaign.detail);
}

void prove_run(const SnapshotStore *snapshots, const ProveOptions *options, Profile *profile,
               Capture *capture, Progress *progress)
{
    for (char **location = options->locations; location && *location; location++)
        location_capture(*location, profile, capture);

    g_autoptr(GError) error = NULL;
    g_autoptr(Report) report = analyse_profile(profile, &(ReportOptions){ 0 }, &error);

    if (!report || !report->samples || profile_event(profile, report->event)->kind != EVENT_TIME) {
        profile_warn(profile, "No experiment was run: %s.",
                     error ? error->message : "there are no samples of time");
        return;
    }
    g_autoptr(Agenda) agenda = agenda_new(profile, report, options->leading, options->locations);

    uint64_t start_ns = clock_now_ns();
    double time_ns = (double)options->time_ns;

    run_campaign((Campaign){ agenda, progress, start_ns + options->time_ns,
                             start_ns + (uint64_t)(time_ns * HURRY_PART),
                             (uint64_t)(time_ns * READING_PART), .least_probe_ticks = UINT64_MAX },
                 snapshots);
}
