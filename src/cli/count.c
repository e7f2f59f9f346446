// The count command.
#include "base/error.h"
#include "cli/command.h"
#include "cli/show.h"
#include "cli/terminal.h"
#include "import/perfstat/perfstat.h"
#include "record/counting/counted.h"

#include <stdlib.h>

static bool check_arguments(char *const *program, const ShowArgs *show, const char *path,
                            const char *observed, GError **error)
{
    if (!*program)
        return error_set(error, ERROR_USAGE, "give a program to run");
    if (show->thread || show->event)
        return error_set(error, ERROR_USAGE, "%s chooses among samples, and count takes none",
                         show->thread ? "--thread" : "--event");
    if (show->by &&
        (!g_ascii_strcasecmp(show->by, "cause") || !g_ascii_strcasecmp(show->by, "thread")))
        return error_set(error, ERROR_USAGE,
                         "--by %s needs samples, and count takes none; add up by line, loop, "
                         "function or object, or use 'unskid run --count'",
                         show->by);
    return show_check(show, path, stderr, error) && show_check(show, observed, stderr, error);
}

static int count_and_report(char *const *program, CountOptions options, const char *observed,
                            const ShowArgs *show, GError **error)
{
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);

    if (!check_arguments(program, show, options.path, observed, error) ||
        (observed && !perfstat_load(observed, show->encoding, profile, error)))
        return EXIT_FAILURE;
    options.argv = program;
    options.report_path = show->output;
    options.source_maps = show->source_maps;
    if (!show_is_for_a_program(show))
        options.progress = terminal_progress();

    bool counted = counted_record(&options, profile, error);
    if (!profile->counting.done || !show_profile(show, profile, stderr, counted ? error : NULL) ||
        !counted)
        return EXIT_FAILURE;
    progress_status(terminal_progress(), "%s", "");
    return launch_mirror_status(profile->run.wait_status);
}

static int run_count(char **words, GError **error)
{
    g_auto(ShowArgs) show = { 0 };
    g_autofree char *path = NULL, *observed = NULL;
    gboolean once = false;
    g_autofree GOptionEntry *views = show_options(&show);
    const GOptionEntry table[] = {
        { "recording", 'o', .arg = G_OPTION_ARG_FILENAME, .arg_data = &path,
          .arg_description = "FILE",
          .description = "Also write a recording, for report and annotate" },
        command_text_option("observed", "FILE", &observed,
                            "Compare with this output of perf stat, and explain the difference"),
        { "once", .arg_data = &once,
          .description =
              "Do not run the program again to measure those events with hardware counters" },
        { 0 },
    };
    g_auto(GStrv) program =
        command_parse(&command_count, (const GOptionEntry *[]){ table, views, NULL }, words, error);

    if (!program)
        return EXIT_FAILURE;
    return count_and_report(program, (CountOptions){ .path = path, .once = once }, observed, &show,
                            error);
}

const Command command_count = {
    .name = "count",
    .operands = "-- PROGRAM ARGS...",
    .summary = "Count exactly what a program executes",
    .examples = "  unskid count -- ./sum\n"
                "  unskid count --by function -o sum.data -- ./sum\n"
                "  perf stat -o stat.txt -e r81d0,r82d0 ./sum\n"
                "  unskid count --observed stat.txt -- ./sum\n",
    .runs_program = true,
    .run = run_count,
};
