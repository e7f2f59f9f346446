#include "prove/prove.h"

#include "analysis/analyse.h"
#include "prove/plan/location.h"
#include "prove/series.h"
#include "target/signals.h"

#define LEADING_FINDINGS 5
// No experiment resolves less than this.
#define LEAST_SHARE 0.005
#define PAUSE_LIMIT_NS NS_PER_S
#define ATTACHED_PAUSE_LIMIT_NS (200 * NS_PER_MS)

typedef struct {
    Profile *profile;
    Progress *progress;
    const Loops *loops;
    GPtrArray *candidates; // Candidate *
    GPtrArray *series;     // Series *, those that advance a loaded snapshot last
    uint64_t deadline_ns;
    ExperimentProblem failure; // why snapshots could not be used
    const char *detail;
} Campaign;

SnapshotStore *prove_snapshot_store_new(const ProveOptions *options, bool attached)
{
    if (!options->leading && !options->locations)
        return NULL;
    return snapshot_store_new(options->memory_bytes,
                              attached ? ATTACHED_PAUSE_LIMIT_NS : PAUSE_LIMIT_NS);
}

static bool is_covered(const Campaign *campaign, const Finding *finding)
{
    for (guint i = 0; i < campaign->candidates->len; i++) {
        if (((const Candidate *)campaign->candidates->pdata[i])->finding == finding)
            return true;
    }
    return false;
}

static void add_candidate(Campaign *campaign, Candidate *candidate)
{
    g_autoptr(GPtrArray) remedies = g_ptr_array_new();
    ExperimentProblem problem = remedy_choose(candidate, remedies);

    g_ptr_array_add(campaign->candidates, candidate);
    if (problem)
        profile_add_experiment(
            campaign->profile,
            (Experiment){ candidate->site, candidate->location, .problem = problem });
    for (guint i = 0; i < remedies->len; i++)
        g_ptr_array_add(campaign->series, series_new(candidate, remedies->pdata[i]));
}

static int advancing_last(const void *a, const void *b)
{
    return series_advances(*(Series *const *)a) - series_advances(*(Series *const *)b);
}

static void choose_candidates(Campaign *campaign, const Report *report, const ProveOptions *options)
{
    for (char **location = options->locations; location && *location; location++) {
        g_autoptr(GError) error = NULL;
        SiteId site = location_find(report, *location, &error);

        if (site == NO_ID)
            profile_warn(campaign->profile, "Nothing was tested at %s: %s.", *location,
                         error->message);
        else
            add_candidate(campaign, candidate_new(report, campaign->loops, site, *location));
    }
    for (guint i = 0; options->leading && i < MIN(report->findings->len, LEADING_FINDINGS); i++) {
        const Finding *finding = report->findings->pdata[i];

        if (finding->share >= LEAST_SHARE && !is_covered(campaign, finding))
            add_candidate(campaign,
                          candidate_new(report, campaign->loops, finding_culprit(finding), NULL));
    }
    g_ptr_array_sort(campaign->series, advancing_last);
}

static guint readings_wanted(const Campaign *campaign)
{
    guint count = 0;

    for (guint i = 0; i < campaign->series->len; i++) {
        const Series *series = campaign->series->pdata[i];

        count += series_is_done(series) ? 0 : series->most_readings - series->readings->len;
    }
    return count;
}

static void note_error(Campaign *campaign, const GError *error)
{
    campaign->failure = error ? PROBLEM_OTHER : PROBLEM_NO_SNAPSHOT;
    campaign->detail = error ? profile_intern(campaign->profile, error->message) : NULL;
}

// Each reading gets an equal part of the time that is left, less some for loading snapshots. A
// first reading is taken even past the deadline, or those that come last would never get one.
static void use_snapshot(Campaign *campaign, const Snapshot *snapshot)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(LoadedSnapshot) loaded = loaded_new(snapshot, &error);

    if (!loaded)
        note_error(campaign, error);
    for (guint i = 0; loaded && !loaded->replay->failure && i < campaign->series->len; i++) {
        uint64_t now_ns = clock_now_ns();
        Series *series = campaign->series->pdata[i];
        uint64_t left_ns = campaign->deadline_ns - MIN(now_ns, campaign->deadline_ns);

        if ((left_ns || !series->readings->len) && !series_is_done(series))
            series_try(series, loaded, now_ns + left_ns * 3 / 4 / readings_wanted(campaign));
    }
}

// The recorder holds signals back, so Ctrl-C costs only the experiments that are still to run.
static bool must_stop(Campaign *campaign, uint64_t now_ns)
{
    for (int number; (number = signals_take(0, NULL));) {
        if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) {
            campaign->failure = PROBLEM_INTERRUPTED;
            return true;
        }
    }
    if (now_ns >= campaign->deadline_ns)
        campaign->failure = PROBLEM_OUT_OF_TIME;
    return now_ns >= campaign->deadline_ns;
}

// The middle first, then the quarters and so on, so that those used are spread over the run.
static void use_snapshots(Campaign *campaign, const GPtrArray *kept)
{
    guint used = 0;

    for (guint step = 1u << g_bit_storage(kept->len); step > 1; step /= 2) {
        for (guint at = step / 2; at <= kept->len && readings_wanted(campaign); at += step) {
            uint64_t now_ns = clock_now_ns();

            if (must_stop(campaign, now_ns))
                return;
            progress_status(campaign->progress, "experiments: window %u of %u, at most %u s left",
                            ++used, kept->len,
                            (unsigned)((campaign->deadline_ns - now_ns) / NS_PER_S + 1));
            use_snapshot(campaign, kept->pdata[at - 1]);
        }
    }
}

static void run_campaign(Campaign *campaign, const SnapshotStore *snapshots)
{
    if (!snapshots->kept->len)
        note_error(campaign, snapshots->failure);
    use_snapshots(campaign, snapshots->kept);
    progress_status(campaign->progress, "%s", "");
    for (guint i = 0; i < campaign->series->len; i++) {
        Series *series = campaign->series->pdata[i];

        series->problem = series->problem ?: campaign->failure;
        Experiment result = series_result(series);

        result.detail = result.problem == PROBLEM_OTHER ? campaign->detail : NULL;
        profile_add_experiment(campaign->profile, result);
    }
}

void prove_run(const SnapshotStore *snapshots, const ProveOptions *options, Profile *profile,
               Capture *capture, Progress *progress)
{
    for (char **location = options->locations; location && *location; location++)
        location_capture(*location, profile, capture);

    g_autoptr(GError) error = NULL;
    g_autoptr(Report) report = analyse_profile(profile, &(ReportOptions){ 0 }, &error);
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify)candidate_free);
    g_autoptr(GPtrArray) series = g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
    g_autoptr(Routines) routines = routines_new(profile);
    g_autoptr(Loops) loops = loops_find(profile, routines);
    Campaign campaign = { profile,    progress, loops,
                          candidates, series,   .deadline_ns = clock_now_ns() + options->time_ns };

    if (!report || !report->samples || profile_event(profile, report->event)->kind != EVENT_TIME) {
        profile_warn(profile, "No experiment was run: %s.",
                     error ? error->message : "there are no samples of time");
        return;
    }
    choose_candidates(&campaign, report, options);
    run_campaign(&campaign, snapshots);
}
