#include "base/error.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/show.h"
#include "report/counted.h"
#include "view/comparison.h"

#include <math.h>
#include <stdlib.h>

static const char *const format_names[] = { "text", "json", NULL };

typedef struct {
    ShowArgs show;
    char *fail_above, *work;

    // The same, understood.
    unsigned format;
    ViewOptions options;
    WorkKind kind;
    double most_growth; // a fraction of the old total
} DiffArgs;

static void diff_args_clear(DiffArgs *args)
{
    show_args_clear(&args->show);
    g_free(args->fail_above);
    g_free(args->work);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DiffArgs, diff_args_clear)

static GStrv parse_words(DiffArgs *args, char **words, GError **error)
{
    g_autofree GOptionEntry *inputs = show_input_options(&args->show);
    const GOptionEntry own[] = {
        command_text_option("format", "FORMAT", &args->show.format, "text (the default) or json"),
        command_text_option("output", "FILE", &args->show.output, "Write to this file"),
        command_text_option("top", "N", &args->show.top, "Show this many changes"),
        command_text_option("fail-above", "PERCENT", &args->fail_above,
                            "Exit with status 1 if the total grew by more than this, and by more "
                            "than the noise"),
        command_text_option("work", "KIND", &args->work,
                            "Compare exact counts of instructions (the default for counted runs), "
                            "loads, stores, branches, taken, faults or syscalls"),
        { 0 },
    };

    return command_parse(&command_diff, (const GOptionEntry *[]){ own, inputs, NULL }, words,
                         error);
}

static bool read_limit(DiffArgs *args, GError **error)
{
    char *end;

    args->most_growth = g_ascii_strtod(args->fail_above, &end) / 100;
    if (end == args->fail_above || (*end && !g_str_equal(end, "%")) ||
        !isfinite(args->most_growth) || args->most_growth < 0)
        return error_set(error, ERROR_USAGE, "--fail-above takes a percentage such as 5, not '%s'",
                         args->fail_above);
    return true;
}

static bool read_kind(DiffArgs *args, GError **error)
{
    const char *names[WORK_SHOWN + 1] = { 0 };
    unsigned kind = 0;

    for (WorkKind each = 0; each < WORK_SHOWN; each++)
        names[each] = work_title(each);
    bool known = command_choose("--work", args->work, names, &kind, error);
    args->kind = (WorkKind)kind;
    return known;
}

static bool check_args(DiffArgs *args, char **files, GError **error)
{
    if (g_strv_length(files) != SIDE_COUNT)
        return error_set(error, ERROR_USAGE, "give two profiles: the old and the new");
    if (g_str_equal(files[SIDE_OLD], "-") && g_str_equal(files[SIDE_NEW], "-"))
        return error_set(error, ERROR_USAGE, "only one profile can come from standard input");
    args->options.display = output_display(args->show.output, stdout);
    return command_choose("--format", args->show.format, format_names, &args->format, error) &&
           command_positive("--top", args->show.top, &args->options.top, error) &&
           read_kind(args, error) && (!args->fail_above || read_limit(args, error)) &&
           output_check(args->show.output, files[SIDE_OLD], error) &&
           output_check(args->show.output, files[SIDE_NEW], error);
}

static bool check_growth(const DiffArgs *args, const Diff *diff, GError **error)
{
    double growth = diff_growth(diff->total) / diff->total.amounts[SIDE_OLD];

    if (diff->unit == WEIGHT_RELATIVE)
        return error_set(error, ERROR_FAILED, "--fail-above needs two profiles of the same event");
    if (growth > args->most_growth && !diff_is_noise(diff->total))
        return error_set(error, ERROR_FAILED, "the total grew by %s, which is above %g%%",
                         units_percent(growth).text, 100 * args->most_growth);
    return true;
}

static bool show_diff(const DiffArgs *args, const Report *old, const Report *new, GError **error)
{
    g_autoptr(Diff) diff = diff_new(old, new, error);
    g_autoptr(GString) content = g_string_new(NULL);

    if (!diff)
        return false;
    (args->format ? comparison_write_json : comparison_write_text)(diff, &args->options, content);
    return output_write(args->show.output, stdout, content, error) &&
           (!args->fail_above || check_growth(args, diff, error));
}

// The counts of a run that was cut short would pass for an improvement.
static bool check_counts(const DiffArgs *args, const CountsDiff *diff, GError **error)
{
    double old = (double)diff->total.works[SIDE_OLD].of[diff->kind];
    double growth = (double)work_change_growth(&diff->total, diff->kind);

    for (Side side = 0; side < SIDE_COUNT; side++)
        if (!diff->reports[side]->profile->counting.complete)
            return error_set(
                error, ERROR_FAILED,
                "--fail-above needs whole runs, and the %s one was not counted to its end",
                side == SIDE_OLD ? "old" : "new");
    if (growth > args->most_growth * old)
        return error_set(error, ERROR_FAILED, "the %s grew by %s (%s), which is above %g%%",
                         work_title(diff->kind), units_count((uint64_t)growth).text,
                         old > 0 ? units_percent(growth / old).text : "from none",
                         100 * args->most_growth);
    return true;
}

static bool show_counts_diff(const DiffArgs *args, const Report *old, const Report *new,
                             GError **error)
{
    g_autoptr(CountsDiff) diff = counts_diff_new(old, new, args->kind, error);
    g_autoptr(GString) content = g_string_new(NULL);

    if (!diff)
        return false;
    (args->format ? comparison_write_counts_json
                  : comparison_write_counts_text)(diff, &args->options, content);
    return output_write(args->show.output, stdout, content, error) &&
           (!args->fail_above || check_counts(args, diff, error));
}

static Report *analyse(const DiffArgs *args, const char *file, Profile *profile, GError **error)
{
    Report *report = show_analyse(&args->show, profile, error);

    g_prefix_error(error, "%s: ", file);
    return report;
}

static int run_diff(char **words, GError **error)
{
    g_auto(DiffArgs) args = { 0 };
    g_auto(GStrv) files = parse_words(&args, words, error);

    if (!files || !check_args(&args, files, error))
        return EXIT_FAILURE;

    g_autoptr(Profile) old_profile = show_load(&args.show, files[SIDE_OLD], error);
    g_autoptr(Profile) new_profile =
        old_profile ? show_load(&args.show, files[SIDE_NEW], error) : NULL;
    g_autoptr(Report) old =
        new_profile ? analyse(&args, files[SIDE_OLD], old_profile, error) : NULL;
    g_autoptr(Report) new = old ? analyse(&args, files[SIDE_NEW], new_profile, error) : NULL;
    if (!new)
        return EXIT_FAILURE;

    bool by_counts = args.work || report_only_counts(old) || report_only_counts(new);
    return (by_counts ? show_counts_diff : show_diff)(&args, old, new, error) ? EXIT_SUCCESS
                                                                              : EXIT_FAILURE;
}

const Command command_diff = {
    .name = "diff",
    .operands = "OLD NEW",
    .summary = "Show what a change did to the time, or to the exact counts",
    .examples = "  unskid diff unskid.data.old unskid.data\n"
                "  unskid diff --fail-above 5 main.data branch.data\n"
                "  unskid diff --work syscalls --fail-above 0 main.counts branch.counts\n",
    .run = run_diff,
};
