#include "record/repeat.h"

static void add_run(Profile *profile)
{
    Repeat run = { profile->threads->len, profile->run.wall_ns, profile->run.cpu_ns };

    for (guint i = 0; i < profile->repeats->len; i++) {
        run.wall_ns -= g_array_index(profile->repeats, Repeat, i).wall_ns;
        run.cpu_ns -= g_array_index(profile->repeats, Repeat, i).cpu_ns;
    }
    g_array_append_val(profile->repeats, run);
}

// The recording's status is that of the first run to fail.
bool repeat_after_run(const RecordOptions *options, const Rerun *rerun, int wait_status,
                      Profile *profile)
{
    bool differs = profile->repeats->len && wait_status != profile->run.wait_status;

    if (!profile->repeats->len || profile->run.wait_status == 0)
        profile->run.wait_status = wait_status;
    if (options->runs <= 1)
        return false;
    add_run(profile);

    const char *obstacle = rerun_obstacle(rerun);
    guint done = profile->repeats->len;
    if (done < options->runs && obstacle)
        profile_warn(profile,
                     "There %s only %u of %u runs, because the program could not run again: %s.",
                     done == 1 ? "was" : "were", done, options->runs, obstacle);
    else if (differs)
        profile_warn(
            profile,
            "Run %u of %u was the last, and did not end with the status of those before it.", done,
            options->runs);
    return done < options->runs && !obstacle && !differs;
}
