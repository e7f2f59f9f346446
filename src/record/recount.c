#include "record/recount.h"

#include "base/clock.h"
#include "base/units.h"
#include "record/counting/counted.h"

#include <sys/wait.h>

#define NOTABLE_SHARE 0.03 // of the samples
#define LEAST_SAMPLES 10
// Counting never speeds a program up, and seldom slows it this much. Time is noisy.
#define LEAST_SLOWDOWN 0.33
#define MOST_SLOWDOWN 15.0
#define LEAST_CPU_NS (50 * NS_PER_MS)
#define TRANSLATING_NS (300 * NS_PER_MS) // for each process

#define DIFFERENT "The two runs did different work, so times for each execution may be wrong: "

static void compare_code(Profile *profile)
{
    g_autofree bool *ran = g_new0(bool, profile->sites->len);
    double all = 0, unrun = 0, generated = 0;

    for (guint i = 0; i < profile->counts->len; i++)
        ran[g_array_index(profile->counts, Count, i).site] = true;
    for (guint i = 0; i < profile->tallies->len; i++) {
        const Tally *tally = profile->tallies->pdata[i];
        ObjectKind kind =
            profile_object(profile, profile_site(profile, tally->sample.site)->object)->kind;

        all += (double)tally->count;
        if (!ran[tally->sample.site] && kind == OBJECT_FILE)
            unrun += (double)tally->count;
        else if (!ran[tally->sample.site] && kind == OBJECT_JIT)
            generated += (double)tally->count;
    }
    if (unrun >= LEAST_SAMPLES && unrun > NOTABLE_SHARE * all)
        profile_warn(profile,
                     DIFFERENT "%s of the samples are in code that the counted run never ran.",
                     units_percent(unrun / all).text);
    if (generated > NOTABLE_SHARE * all)
        profile_warn(
            profile,
            "%s of the samples are in generated code, which cannot be matched between two runs.",
            units_percent(generated / all).text);
}

static void compare_time(Profile *profile)
{
    double sampled_ns = (double)profile->run.cpu_ns / profile_run_count(profile);
    double counted_ns = (double)profile->counting.cpu_ns;

    if ((sampled_ns > LEAST_CPU_NS && counted_ns < LEAST_SLOWDOWN * sampled_ns) ||
        counted_ns >
            MOST_SLOWDOWN * sampled_ns + (double)(TRANSLATING_NS * profile->counting.processes))
        profile_warn(profile,
                     DIFFERENT "the sampled run took %s on the CPU, and the counted run %s.",
                     units_duration(sampled_ns).text, units_duration(counted_ns).text);
}

static char *describe_end(int wait_status)
{
    return WIFEXITED(wait_status) ? g_strdup_printf("status %d", WEXITSTATUS(wait_status))
                                  : g_strdup_printf("signal %d", WTERMSIG(wait_status));
}

static void compare_ends(Profile *profile)
{
    g_autofree char *sampled = describe_end(profile->run.wait_status);
    g_autofree char *counted = describe_end(profile->counting.wait_status);

    if (!g_str_equal(sampled, counted))
        profile_warn(profile,
                     DIFFERENT "the sampled run ended with %s, and the counted run with %s.",
                     sampled, counted);
}

bool recount(const RecordOptions *options, Rerun *rerun, Profile *profile, Capture *capture,
             GError **error)
{
    if (rerun_obstacle(rerun)) {
        profile_warn(profile,
                     "There are no counts, because the program could not run a second time: %s.",
                     rerun_obstacle(rerun));
        return true;
    }
    progress_status(options->progress, "%s", "");
    progress_notice(options->progress, "running the program a second time, to count (%s)",
                    rerun_describe());

    G_GNUC_UNUSED g_auto(Personality) personality = count_fix_addresses();
    g_autoptr(Launch) launch = rerun_launch(rerun, error);
    bool complete = launch && counted_run(launch, profile, capture, error);
    capture_finish(capture);
    if (complete) {
        compare_ends(profile);
        compare_code(profile);
        compare_time(profile);
    }
    return complete;
}
