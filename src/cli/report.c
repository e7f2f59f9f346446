// The two commands that read one profile: report and annotate.
#include "base/error.h"
#include "cli/command.h"
#include "cli/show.h"

#include <stdlib.h>

static const char *default_input(GError **error)
{
    static const char *const names[] = { "unskid.data", "perf.data" };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_file_test(names[i], G_FILE_TEST_EXISTS))
            return names[i];
    error_set(error, ERROR_FAILED,
              "there is no unskid.data or perf.data here: name a file, or - for standard input");
    return NULL;
}

static const char *choose_input(char *const *operands, GError **error)
{
    if (operands[0] && operands[1]) {
        error_set(error, ERROR_USAGE, "give one file, not both '%s' and '%s'", operands[0],
                  operands[1]);
        return NULL;
    }
    return operands[0] ? operands[0] : default_input(error);
}

static int show_file(const Command *command, char **words, GError **error)
{
    g_auto(ShowArgs) args = { .annotate = command == &command_annotate };
    g_autofree GOptionEntry *options = show_options(&args);
    g_auto(GStrv) operands =
        command_parse(command, (const GOptionEntry *[]){ options, NULL }, words, error);
    const char *input = operands ? choose_input(operands, error) : NULL;

    if (!input || !show_check(&args, input, stdout, error))
        return EXIT_FAILURE;

    g_autoptr(Profile) profile = show_load(&args, input, error);
    return profile && show_profile(&args, profile, stdout, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_report(char **words, GError **error)
{
    return show_file(&command_report, words, error);
}

static int run_annotate(char **words, GError **error)
{
    return show_file(&command_annotate, words, error);
}

const Command command_report = {
    .name = "report",
    .operands = "[FILE | -]",
    .summary = "Rank the hotspots in a recording, a perf.data file or a listing",
    .examples = "  unskid report                  (reads unskid.data, or else perf.data)\n"
                "  unskid report --tree top-down\n"
                "  unskid report --by loop\n"
                "  unskid report --format html --output report.html\n"
                "  perf annotate --stdio | unskid report -\n",
    .run = run_report,
};

const Command command_annotate = {
    .name = "annotate",
    .operands = "[FILE | -]",
    .summary = "Show instructions and source, with raw share beside blame",
    .examples = "  unskid annotate\n"
                "  unskid annotate --function probe --syntax att perf.data\n",
    .run = run_annotate,
};
