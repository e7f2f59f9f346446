// The two commands that make a recording: record and run.
#include "base/error.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/record_options.h"
#include "cli/show.h"
#include "target/launch.h"

#include <stdlib.h>

static int program_status(const RecordOptions *options, const Profile *profile)
{
    progress_status(options->progress, "%s", "");
    return options->argv ? launch_mirror_status(profile->run.wait_status) : EXIT_SUCCESS;
}

static void summarise(const RecordOptions *options, const Profile *profile)
{
    uint64_t samples = 0;

    for (EventId id = 0; id < profile->events->len; id++)
        samples += profile_event(profile, id)->samples;
    for (guint i = 0; i < profile->warnings->len; i++)
        progress_notice(options->progress, "warning: %s", (char *)profile->warnings->pdata[i]);
    progress_notice(options->progress, "wrote %s: %s samples, %s trace windows%s",
                    profile->run.recording, units_count(samples).text,
                    units_count(profile->windows->len).text,
                    samples ? "" : " (the program used too little CPU time)");
}

static int run_record(char **words, GError **error)
{
    g_auto(RecordArgs) args = { 0 };
    g_auto(ShowArgs) show = { 0 };
    g_autofree GOptionEntry *table = record_args_table(&args);
    const GOptionEntry sources[] = { show_source_map_option(&show), { 0 } };
    g_auto(GStrv) operands = command_parse(
        &command_record, (const GOptionEntry *[]){ table, sources, NULL }, words, error);
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    RecordOptions options;

    if (!operands || !record_args_read(&args, operands, &options, error) ||
        !show_check(&show, NULL, stderr, error))
        return EXIT_FAILURE;
    options.source_maps = show.source_maps;
    if (!record_run(&options, profile, error))
        return EXIT_FAILURE;
    summarise(&options, profile);
    return program_status(&options, profile);
}

static int run_and_report(char **words, GError **error)
{
    g_auto(RecordArgs) args = { 0 };
    g_auto(ShowArgs) show = { 0 };
    g_autofree GOptionEntry *table = record_args_table(&args);
    g_autofree GOptionEntry *views = show_options(&show);
    g_auto(GStrv) operands =
        command_parse(&command_run, (const GOptionEntry *[]){ table, views, NULL }, words, error);
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    RecordOptions options;

    if (!operands || !record_args_read(&args, operands, &options, error) ||
        !show_check(&show, options.path, stderr, error))
        return EXIT_FAILURE;
    options.source_maps = show.source_maps;
    options.report_path = show.output;
    if (show_is_for_a_program(&show))
        options.progress = NULL;

    // The report does not need the file, so it is shown even if that could not be written.
    bool recorded = record_run(&options, profile, error);
    if (!profile->run.finished || !show_profile(&show, profile, stderr, recorded ? error : NULL) ||
        !recorded)
        return EXIT_FAILURE;
    return program_status(&options, profile);
}

const Command command_record = {
    .name = "record",
    .operands = "-- PROGRAM ARGS... | -p PID",
    .summary = "Record a program, or a running process, for later reports",
    .examples = "  unskid record -- ./server --port 8080\n"
                "  unskid record -o before.data -- make -j2\n"
                "  unskid record -p 1234 --duration 10\n",
    .runs_program = true,
    .run = run_record,
};

const Command command_run = {
    .name = "run",
    .operands = "-- PROGRAM ARGS... | -p PID",
    .summary = "Record a program, then report its hotspots on standard error",
    .examples = "  unskid run -- sqlite3 shop.db '.read report.sql'\n"
                "  unskid run --delay 2 --top 3 -- ./server\n"
                "  unskid run --format html --output report.html -- ./lookup\n",
    .runs_program = true,
    .run = run_and_report,
};
