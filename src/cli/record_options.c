#include "cli/record_options.h"

#include "base/clock.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "prove/plan/location.h"

#define MOST_HZ 100000
#define MOST_SECONDS 1e9
// A server's clients seldom notice this, and a window can do much of its work in it.
#define ATTACHED_MAX_PAUSE_NS (2 * NS_PER_MS)
#define LEAST_PAUSE_MS 0.5

void record_args_clear(RecordArgs *args)
{
    char *texts[] = { args->path,         args->frequency, args->events,   args->sampler,
                      args->delay,        args->pid,       args->duration, args->prove_time,
                      args->prove_memory, args->max_pause };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_free(args->repeat);
    g_strfreev(args->prove_at);
}

static GOptionEntry with_letter(char letter, GOptionEntry entry)
{
    entry.short_name = letter;
    return entry;
}

GOptionEntry *record_args_table(RecordArgs *args)
{
    const GOptionEntry rows[] = {
        with_letter('o', command_text_option("recording", "FILE", &args->path,
                                             "Write the recording here (default: unskid.data)")),
        with_letter('F', command_text_option(
                             "frequency", "HZ", &args->frequency,
                             "Samples a second (default: about 2,000; with -g, --no-trace or "
                             "the ptrace sampler, 1,000)")),
        with_letter('e', command_text_option("sample", "EVENTS", &args->events,
                                             "cpu-clock (the default), cycles, cycles:pp, "
                                             "cache-misses, branch-misses, r81d0 and so on")),
        command_text_option("sampler", "NAME", &args->sampler,
                            "auto (the default), perf or ptrace"),
        { "call-stacks", 'g', .arg_data = &args->deep_stacks,
          .description = "Keep deeper call stacks than the default, at half the rate" },
        { "no-call-stacks", .arg_data = &args->no_stacks,
          .description = "Keep no call stacks, so library time stays in the library" },
        command_text_option("delay", "SECONDS", &args->delay, "Leave out the start of the run"),
        { "no-trace", .arg_data = &args->no_trace,
          .description = "Take no trace windows: cheaper, but blame is only inferred" },
        command_text_option("repeat", "N", &args->repeat,
                            "Run the program this many times, and pool the runs in one recording"),
        { "count", .arg_data = &args->count,
          .description = "Run the program a second time and count it, for the time of each "
                         "execution and iteration" },
        with_letter('p', command_text_option("pid", "PID", &args->pid,
                                             "Record a running process, until it ends or Ctrl-C")),
        command_text_option("duration", "SECONDS", &args->duration,
                            "With -p, stop after this long"),
        command_text_option("max-pause", "MS", &args->max_pause,
                            "Stop a thread for at most this long for a trace window (default: 2 "
                            "with -p, else about 30)"),
        { "prove", .arg_data = &args->prove,
          .description = "Afterwards, measure what fixing each leading finding would save" },
        { "prove-at", .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &args->prove_at,
          .description =
              "Measure that for FILE:LINE, FUNCTION+OFFSET or OBJECT+0xADDRESS; may be repeated",
          .arg_description = "LOCATION" },
        command_text_option("prove-time", "SECONDS", &args->prove_time,
                            "Time for all experiments (default: 30)"),
        command_text_option("prove-memory", "MB", &args->prove_memory,
                            "Memory for the windows that they replay (default: 2000)"),
        { 0 },
    };

    return g_memdup2(rows, sizeof rows);
}

static bool read_seconds(const char *option, const char *typed, uint64_t *ns, GError **error)
{
    char *end = NULL;
    double seconds = typed ? g_ascii_strtod(typed, &end) : 0;

    if (typed && (end == typed || *end || !(seconds >= 0 && seconds <= MOST_SECONDS)))
        return error_set(error, ERROR_USAGE, "%s takes a number of seconds, such as 2.5, not '%s'",
                         option, typed);
    *ns = (uint64_t)(seconds * (double)NS_PER_S);
    return true;
}

static bool check_subject(const RecordArgs *args, const RecordOptions *options, GError **error)
{
    if (options->argv && args->pid)
        return error_set(error, ERROR_USAGE, "give a program to run or -p PID, not both");
    if (!options->argv && !args->pid)
        return error_set(error, ERROR_USAGE, "give a program to run, or -p PID");
    if (args->count && (args->pid || options->delay_ns))
        return error_set(error, ERROR_USAGE,
                         "--count needs the whole run of a program, so it cannot go with %s",
                         args->pid ? "-p" : "--delay");
    if (args->repeat && args->pid)
        return error_set(error, ERROR_USAGE,
                         "--repeat runs a program again, so it cannot go with -p");
    if (args->duration && !args->pid)
        return error_set(error, ERROR_USAGE,
                         "--duration needs -p; a launched program runs to its "
                         "end, or until Ctrl-C");
    if (args->duration && !options->duration_ns)
        return error_set(error, ERROR_USAGE, "--duration must be more than 0");
    return true;
}

static bool read_prove_options(const RecordArgs *args, ProveOptions *options, GError **error)
{
    bool wanted = args->prove || args->prove_at;
    uint64_t time_ns = 0;
    unsigned megabytes = 0;

    if (!wanted && (args->prove_time || args->prove_memory))
        return error_set(error, ERROR_USAGE,
                         "--prove-time and --prove-memory need --prove or --prove-at");
    if (wanted && args->no_trace)
        return error_set(error, ERROR_USAGE,
                         "experiments replay trace windows, so they cannot go with --no-trace");
    for (char **location = args->prove_at; location && *location; location++) {
        if (!location_check(*location, error))
            return false;
    }
    if (!read_seconds("--prove-time", args->prove_time, &time_ns, error) ||
        !command_positive("--prove-memory", args->prove_memory, &megabytes, error))
        return false;
    *options =
        (ProveOptions){ args->prove, args->prove_at, args->prove_time ? time_ns : PROVE_DEFAULT_NS,
                        (megabytes ?: PROVE_DEFAULT_MEGABYTES) * UINT64_C(1000000) };
    return options->time_ns || error_set(error, ERROR_USAGE, "--prove-time must be more than 0");
}

// An experiment needs a copy of much more memory than a window does.
static bool read_max_pause(const RecordArgs *args, RecordOptions *options, GError **error)
{
    bool proves = args->prove || args->prove_at;
    char *end = NULL;
    double ms = args->max_pause ? g_ascii_strtod(args->max_pause, &end) : 0;

    if (!args->max_pause) {
        options->max_pause_ns = args->pid && !proves ? ATTACHED_MAX_PAUSE_NS : 0;
        return true;
    }
    if ((*end && !g_str_equal(end, "ms")) || !(ms >= LEAST_PAUSE_MS && ms <= MOST_SECONDS))
        return error_set(error, ERROR_USAGE,
                         "--max-pause takes milliseconds, from %g up, not '%s'; --no-trace takes "
                         "no windows at all",
                         LEAST_PAUSE_MS, args->max_pause);
    options->max_pause_ns = (uint64_t)(ms * (double)NS_PER_MS);
    return !proves || error_set(error, ERROR_USAGE,
                                "experiments stop a thread for up to 200 ms to copy its memory, so "
                                "they cannot go with --max-pause");
}

bool record_args_read(const RecordArgs *args, char *const *operands, RecordOptions *options,
                      GError **error)
{
    static const char *const samplers[] = { "auto", "perf", "ptrace", NULL };
    unsigned sampler, pid;

    *options = (RecordOptions){ .argv = operands[0] ? operands : NULL,
                                .path = args->path ? args->path : "unskid.data",
                                .events = args->events,
                                .stacks = args->no_stacks     ? STACKS_NONE
                                          : args->deep_stacks ? STACKS_DEEP
                                                              : STACKS_USUAL,
                                .no_trace = args->no_trace,
                                .count = args->count,
                                .progress = terminal_progress() };
    if (!command_choose("--sampler", args->sampler, samplers, &sampler, error) ||
        !command_positive("-F", args->frequency, &options->frequency_hz, error) ||
        !command_positive("--repeat", args->repeat, &options->runs, error) ||
        !command_positive("-p", args->pid, &pid, error) ||
        !read_seconds("--delay", args->delay, &options->delay_ns, error) ||
        !read_seconds("--duration", args->duration, &options->duration_ns, error) ||
        !read_max_pause(args, options, error) || !read_prove_options(args, &options->prove, error))
        return false;
    options->sampler = (Sampler)sampler;
    options->pid = (pid_t)MIN(pid, G_MAXINT);
    if (options->frequency_hz > MOST_HZ)
        return error_set(error, ERROR_USAGE, "-F can be at most %d", MOST_HZ);
    return check_subject(args, options, error);
}
