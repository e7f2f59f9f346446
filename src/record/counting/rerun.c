#include "record/counting/rerun.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/units.h"
#include "record/counting/inherited.h"
#include "record/counting/relay.h"
#include "target/signals.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAM_COUNT = 3, MOST_KEPT_BYTES = 1 << 30 };

struct Rerun {
    char *const *argv;
    Inherited *inherited;
    char *obstacle;
    struct rlimit file_limit; // as the first run had it; unskid raises its own
    int original;             // standard input, while a pipe stands in for it; else -1
    int copy;                 // of what came from there
    int sink;                 // the pipe that discards output; -1 until it is needed
    Relay *input, *output;
};

// Makes standard input a pipe that gives what `from` does.
static bool feed(Rerun *rerun, int from, int copy, GError **error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC))
        return error_from_errno(error, "cannot pass on standard input");
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    rerun->input =
        relay_start(fcntl(from, F_DUPFD_CLOEXEC, STREAM_COUNT), ends[1], copy, MOST_KEPT_BYTES);
    return true;
}

Rerun *rerun_new(char *const *argv, GError **error)
{
    g_autoptr(Rerun) rerun = g_new(Rerun, 1);
    struct stat input;

    *rerun = (Rerun){ argv, inherited_new(argv), .original = -1, .copy = -1, .sink = -1 };
    getrlimit(RLIMIT_NOFILE, &rerun->file_limit);
    rerun->obstacle = inherited_find_obstacle(rerun->inherited);
    if (rerun->obstacle || fstat(STDIN_FILENO, &input) ||
        !(S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
        return g_steal_pointer(&rerun);
    rerun->copy = descriptor_open_temporary(error);
    rerun->original = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STREAM_COUNT);
    return rerun->copy >= 0 && feed(rerun, rerun->original, rerun->copy, error)
               ? g_steal_pointer(&rerun)
               : NULL;
}

void rerun_free(Rerun *rerun)
{
    g_clear_pointer(&rerun->input, relay_stop);
    g_clear_pointer(&rerun->output, relay_stop);
    if (rerun->original >= 0) {
        dup2(rerun->original, STDIN_FILENO);
        close(rerun->original);
    }
    if (rerun->copy >= 0)
        close(rerun->copy);
    if (rerun->sink >= 0)
        close(rerun->sink);
    inherited_free(rerun->inherited);
    g_free(rerun->obstacle);
    g_free(rerun);
}

static char *find_obstacle(Rerun *rerun, const Launch *launch, int wait_status)
{
    int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;

    if (launch_was_told_to_stop(launch) || signals_is_stop_request(signal) || signal == SIGKILL)
        return g_strdup("it was interrupted by a signal to stop");
    if (signal == SIGPIPE)
        return g_strdup("it was interrupted, because the reader of its output had gone");
    if (rerun->input && !relay_stop(g_steal_pointer(&rerun->input)))
        return g_strdup_printf(
            "its standard input is over %s, or did not fit in %s; give it a file with '<'",
            units_bytes(MOST_KEPT_BYTES).text, g_get_tmp_dir());
    return inherited_find_obstacle(rerun->inherited);
}

void rerun_end_run(Rerun *rerun, const Launch *launch, int wait_status)
{
    if (!rerun->obstacle)
        rerun->obstacle = find_obstacle(rerun, launch, wait_status);
}

const char *rerun_obstacle(const Rerun *rerun)
{
    return rerun->obstacle;
}

static bool rewind_input(Rerun *rerun, GError **error)
{
    inherited_rewind(rerun->inherited);
    if (rerun->copy < 0)
        return true;
    lseek(rerun->copy, 0, SEEK_SET);
    return feed(rerun, rerun->copy, -1, error);
}

static bool open_sink(Rerun *rerun, GError **error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC))
        return error_from_errno(error, "cannot run the program again");
    rerun->output = relay_start(ends[0], -1, -1, 0);
    rerun->sink = ends[1];
    return true;
}

// Not /dev/null, for which some programs skip their work. Returns a copy of the stream, or -1.
static int divert(int stream, int sink)
{
    struct stat file;

    if (fstat(stream, &file) || S_ISCHR(file.st_mode))
        return -1;
    int saved = fcntl(stream, F_DUPFD_CLOEXEC, STREAM_COUNT);
    if (saved >= 0)
        dup2(sink, stream);
    return saved;
}

Launch *rerun_launch(Rerun *rerun, GError **error)
{
    int saved[STREAM_COUNT];

    if (!rewind_input(rerun, error) || (rerun->sink < 0 && !open_sink(rerun, error)))
        return NULL;
    for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++)
        saved[stream] = divert(stream, rerun->sink);
    Launch *launch = launch_new(rerun->argv, error);
    if (launch)
        prlimit(launch_pid(launch), RLIMIT_NOFILE, &rerun->file_limit, NULL);
    for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++) {
        if (saved[stream] >= 0) {
            dup2(saved[stream], stream);
            close(saved[stream]);
        }
    }
    return launch;
}

const char *rerun_describe(void)
{
    if (isatty(STDIN_FILENO))
        return "type any input again";
    return isatty(STDOUT_FILENO) ? "on the same input"
                                 : "on the same input, with its output discarded";
}
