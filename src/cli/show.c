#include "cli/show.h"

#include "analysis/analyse.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "import/load.h"
#include "profile/source_map.h"
#include "report/counted.h"
#include "view/view.h"

typedef struct {
    ViewFormat *write;
    bool rolls_up, binary, shows_layout;
    Subject last_subject; // it can list all those up to this one
} Format;

static const char *const format_names[] = { "text",  "json",      "csv",    "html",
                                            "pprof", "callgrind", "folded", NULL };
static const Format formats[] = {
    { text_write, .rolls_up = true, .shows_layout = true, .last_subject = SUBJECT_CHILDREN },
    { json_write, .rolls_up = true, .shows_layout = true, .last_subject = SUBJECT_CHILDREN },
    { csv_write_table, .rolls_up = true, .last_subject = SUBJECT_FINDINGS },
    { html_write, .shows_layout = true },
    { pprof_write, .binary = true },
    { .write = callgrind_write },
    { .write = folded_write },
};
G_STATIC_ASSERT(G_N_ELEMENTS(format_names) == G_N_ELEMENTS(formats) + 1);

static const char *const syntax_names[] = { [SYNTAX_INTEL] = "intel", [SYNTAX_ATT] = "att", NULL };

// The arguments, understood.
typedef struct {
    Format format;
    ViewOptions options;
} ShowPlan;

void show_args_clear(ShowArgs *args)
{
    char *texts[] = { args->format,   args->output, args->function, args->top,   args->by,
                      args->syntax,   args->thread, args->event,    args->symfs, args->vmlinux,
                      args->encoding, args->tree,   args->layout };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(args->source_maps);
    g_strfreev(args->own);
    g_strfreev(args->not_own);
}

// It keeps the empty row that ends a table of options.
static GArray *new_table(void)
{
    return g_array_new(true, false, sizeof(GOptionEntry));
}

GOptionEntry show_source_map_option(ShowArgs *args)
{
    return (GOptionEntry){ "source-map", .arg = G_OPTION_ARG_FILENAME_ARRAY,
                           .arg_data = &args->source_maps, .arg_description = "FROM=TO",
                           .description =
                               "Source compiled in the folder FROM is now in TO; may be repeated" };
}

static GOptionEntry *add_input_options(GArray *table, ShowArgs *args)
{
    const GOptionEntry rows[] = {
        command_text_option("thread", "ID|NAME", &args->thread, "Use only these threads' samples"),
        command_text_option("event", "NAME", &args->event,
                            "The event to analyse, or the one that a listing counts"),
        { "precise", .arg_data = &args->precise,
          .description = "Take the samples to be exact, as PEBS makes them" },
        { "own", .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &args->own,
          .arg_description = "TEXT",
          .description = "Source paths and binary names with this text are your own code" },
        { "not-own", .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &args->not_own,
          .arg_description = "TEXT",
          .description = "Charge those with this text to the lines that call them" },
        show_source_map_option(args),
        command_text_option("symfs", "DIR", &args->symfs,
                            "Look for the binaries of a perf.data file under this folder"),
        command_text_option("vmlinux", "FILE", &args->vmlinux,
                            "The kernel that a perf.data file was recorded on"),
        command_text_option("encoding", "NAME", &args->encoding,
                            "A listing's encoding, if it is not UTF-8"),
    };

    return (GOptionEntry *)g_array_free(g_array_append_vals(table, rows, G_N_ELEMENTS(rows)),
                                        false);
}

GOptionEntry *show_input_options(ShowArgs *args)
{
    return add_input_options(new_table(), args);
}

GOptionEntry *show_options(ShowArgs *args)
{
    const GOptionEntry rows[] = {
        command_text_option("format", "FORMAT", &args->format,
                            "text (the default), json, csv, html, pprof, callgrind or folded"),
        command_text_option("output", "FILE", &args->output, "Write the report to this file"),
        command_text_option("top", "N", &args->top, "Show this many hotspots, findings or rows"),
        { "hotspots", .arg_data = &args->hotspots,
          .description =
              "List lines of your own code, with all that they call (the default for text)" },
        { "findings", .arg_data = &args->findings,
          .description = "List instructions instead of hotspots" },
        command_text_option("tree", "top-down|bottom-up", &args->tree,
                            "Show the call tree, from the callers or from the callees"),
        { "children", .arg_data = &args->children,
          .description = "List functions by their blame with all that they call" },
        command_text_option("by", "WHAT", &args->by,
                            "Add up by line, loop, function, object, thread, cause or data"),
        command_text_option("layout", "TYPE", &args->layout,
                            "Show a struct's fields, how they are used, and better layouts"),
        command_text_option("function", "NAME", &args->function,
                            "Show only this function and its inlined copies"),
        command_text_option("syntax", "intel|att", &args->syntax,
                            "How to print instructions (default: intel)"),
    };

    return add_input_options(g_array_append_vals(new_table(), rows, G_N_ELEMENTS(rows)), args);
}

static bool plan_rollup(const ShowArgs *args, ShowPlan *plan, GError **error)
{
    const char *names[ROLLUP_COUNT + 1] = { 0 };
    unsigned kind;

    for (RollupKind each = 0; each < ROLLUP_COUNT; each++)
        names[each] = rollup_kind_id(each);
    if (!command_choose("--by", args->by, names, &kind, error))
        return false;
    if (args->by && !plan->format.rolls_up)
        return error_set(error, ERROR_USAGE, "--by needs the format text, json or csv");
    plan->options.rolls_up = args->by;
    plan->options.by = (RollupKind)kind;
    return true;
}

static bool plan_subject(const ShowArgs *args, ShowPlan *plan, GError **error)
{
    static const char *const directions[] = { "top-down", "bottom-up", NULL };
    unsigned direction;

    if (!command_choose("--tree", args->tree, directions, &direction, error))
        return false;
    if (args->hotspots + args->findings + args->children + !!args->tree + !!args->by > 1)
        return error_set(error, ERROR_USAGE,
                         "give only one of --hotspots, --findings, --tree, --children and --by");
    plan->options.subject = args->tree       ? SUBJECT_TOP_DOWN + direction
                            : args->children ? SUBJECT_CHILDREN
                            : args->findings ? SUBJECT_FINDINGS
                            : args->hotspots ? SUBJECT_HOTSPOTS
                                             : SUBJECT_USUAL;
    if (plan->options.subject <= plan->format.last_subject)
        return true;
    return error_set(error, ERROR_USAGE,
                     args->tree || args->children
                         ? "--tree and --children need the format text or json"
                         : "--hotspots and --findings need the format text, json or csv");
}

static bool plan_layout(const ShowArgs *args, ShowPlan *plan, GError **error)
{
    plan->options.layout = args->layout;
    if (!args->layout)
        return true;
    if (args->by || args->function || plan->options.subject != SUBJECT_USUAL)
        return error_set(error, ERROR_USAGE,
                         "--layout cannot be given with --hotspots, --findings, --tree, "
                         "--children, --by or --function");
    return plan->format.shows_layout ||
           error_set(error, ERROR_USAGE, "--layout needs the format text, json or html");
}

static bool check_source_maps(char *const *maps, GError **error)
{
    for (; maps && *maps; maps++)
        if (**maps == '=' || !strchr(*maps, '='))
            return error_set(error, ERROR_USAGE, "--source-map takes FROM=TO, not '%s'", *maps);
    return true;
}

static bool plan_view(const ShowArgs *args, FILE *stream, ShowPlan *plan, GError **error)
{
    unsigned format, syntax;

    *plan = (ShowPlan){ .options = { .function = args->function,
                                     .display = output_display(args->output, stream),
                                     .timings = !g_strcmp0(g_getenv("UNSKID_STATS"), "1") } };
    if (!command_choose("--format", args->format, format_names, &format, error) ||
        !command_choose("--syntax", args->syntax, syntax_names, &syntax, error) ||
        !command_positive("--top", args->top, &plan->options.top, error))
        return false;
    plan->format = formats[format];
    plan->options.syntax = (InsnSyntax)syntax;
    if (!plan_subject(args, plan, error) || !plan_layout(args, plan, error))
        return false;
    if (args->annotate && !args->by && !args->layout && plan->options.subject == SUBJECT_USUAL &&
        plan->format.write == text_write)
        plan->format.write = annotate_write;
    if (plan->format.binary && plan->options.display.columns)
        return error_set(error, ERROR_USAGE, "%s is not text: give --output FILE", args->format);
    return plan_rollup(args, plan, error) && check_source_maps(args->source_maps, error);
}

bool show_check(const ShowArgs *args, const char *input, FILE *stream, GError **error)
{
    g_autofree char *suffix = g_strconcat(".", args->format, NULL);
    ShowPlan plan;

    if (stream == stderr && input && show_is_for_a_program(args) && g_str_has_suffix(input, suffix))
        return error_set(error, ERROR_USAGE,
                         "-o names the recording; for the report, use --output %s", input);
    return plan_view(args, stream, &plan, error) && output_check(args->output, input, error);
}

bool show_is_for_a_program(const ShowArgs *args)
{
    return args->format && g_ascii_strcasecmp(args->format, "text") != 0 && !args->output;
}

// Other tools then find the files. Their lines cannot be added to a recording afterwards, since
// nothing would show that they are the ones that were compiled.
static void map_sources(Profile *profile, char *const *maps)
{
    for (FileId id = 0; maps && id < profile->files->len; id++) {
        SourceFile *file = profile_file(profile, id);

        if (!file->path)
            continue;
        g_autofree char *path = source_map_path(maps, file->path);

        if (file->state == SOURCE_MISSING && profile->run.origin == ORIGIN_RECORDING &&
            !g_str_equal(path, file->path) && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            profile_warn(profile, "Some source was not found when this was recorded. To see it, "
                                  "record again with --source-map.");
        file->path = profile_intern(profile, path);
    }
}

Profile *show_load(const ShowArgs *args, const char *path, GError **error)
{
    LoadOptions options = { .symfs = args->symfs,
                            .vmlinux = args->vmlinux,
                            .encoding = args->encoding,
                            .source_maps = args->source_maps,
                            .progress = terminal_progress() };

    return load_profile(path, &options, error);
}

Report *show_analyse(const ShowArgs *args, Profile *profile, GError **error)
{
    ReportOptions wanted = { .event = args->event,
                             .thread = args->thread,
                             .precise = args->precise,
                             .own = { args->own, args->not_own },
                             .layout = args->layout };

    map_sources(profile, args->source_maps);
    progress_status(terminal_progress(), "analysing");
    return analyse_profile(profile, &wanted, error);
}

bool show_profile(const ShowArgs *args, Profile *profile, FILE *stream, GError **error)
{
    ShowPlan plan;

    if (!plan_view(args, stream, &plan, error))
        return false;

    g_autoptr(Report) report = show_analyse(args, profile, error);
    g_autoptr(View) view = report ? view_new(report, &plan.options, error) : NULL;
    g_autoptr(GString) content = g_string_new(NULL);
    if (!view)
        return false;
    if (plan.options.rolls_up && !rollup_has_work(plan.options.by) && report_only_counts(report))
        return error_set(error, ERROR_FAILED,
                         "--by %s needs samples, and this recording has only counts; add up by "
                         "line, loop, function or object",
                         rollup_kind_id(plan.options.by));
    plan.format.write(view, content);
    return output_write(args->output, stream, content, error);
}
