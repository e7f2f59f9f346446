#include "record/counting/rerun.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/units.h"
#include "record/counting/relay.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAM_COUNT = 3 };

struct Rerun {
    int original; // standard input, while a pipe stands in for it; else -1
    int copy;     // of what came from there
    off_t start;  // of a file; else -1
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
        relay_start(fcntl(from, F_DUPFD_CLOEXEC, STREAM_COUNT), ends[1], copy, RERUN_MAX_BYTES);
    return true;
}

Rerun *rerun_new(GError **error)
{
    g_autoptr(Rerun) rerun = g_new(Rerun, 1);
    struct stat input;

    *rerun = (Rerun){ .original = -1, .copy = -1, .start = lseek(STDIN_FILENO, 0, SEEK_CUR) };
    if (fstat(STDIN_FILENO, &input) || !(S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode)))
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
    g_free(rerun);
}

static bool rewind_input(Rerun *rerun, GError **error)
{
    if (rerun->start >= 0)
        lseek(STDIN_FILENO, rerun->start, SEEK_SET);
    if (!rerun->input)
        return true;
    if (!relay_stop(g_steal_pointer(&rerun->input)))
        return error_set(error, ERROR_FAILED,
                         "cannot run the program again: its standard input is over %s, or did not "
                         "fit in %s; give it a file with '<'",
                         units_bytes(RERUN_MAX_BYTES).text, g_get_tmp_dir());
    lseek(rerun->copy, 0, SEEK_SET);
    return feed(rerun, rerun->copy, -1, error);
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

Launch *rerun_launch(Rerun *rerun, char *const *argv, GError **error)
{
    int ends[2], saved[STREAM_COUNT];

    if (!rewind_input(rerun, error))
        return NULL;
    if (pipe2(ends, O_CLOEXEC)) {
        error_from_errno(error, "cannot run the program again");
        return NULL;
    }
    for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++)
        saved[stream] = divert(stream, ends[1]);
    Launch *launch = launch_new(argv, error);
    for (int stream = STDOUT_FILENO; stream < STREAM_COUNT; stream++) {
        if (saved[stream] >= 0) {
            dup2(saved[stream], stream);
            close(saved[stream]);
        }
    }
    close(ends[1]);
    rerun->output = relay_start(ends[0], -1, -1, 0);
    return launch;
}

const char *rerun_describe(void)
{
    if (isatty(STDIN_FILENO))
        return "type any input again";
    return isatty(STDOUT_FILENO) ? "on the same input"
                                 : "on the same input, with its output discarded";
}

bool rerun_is_unwanted(int wait_status)
{
    int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;

    return signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGHUP ||
           signal == SIGKILL || signal == SIGPIPE;
}
