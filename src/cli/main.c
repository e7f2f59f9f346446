// Finds the command, runs it, and turns its error into a message and an exit status.
#include "base/error.h"
#include "cli/command.h"
#include "cli/exhaustion.h"
#include "cli/terminal.h"
#include "view/suggest.h"

#include <malloc.h>
#include <stdlib.h>

#define KEPT_BYTES (16 << 20)

enum { EXIT_USAGE = 2, EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

// In the order of the help.
static const Command *const commands[] = {
#if UNSKID_CAN_RECORD
    &command_run,
    &command_record,
    &command_count,
#endif
    &command_report,
    &command_annotate,
    &command_diff,
#if UNSKID_CAN_RECORD
    &command_doctor,
#endif
    NULL,
};

static const char *const x86_commands[] = { "run", "record", "count", "doctor", NULL };

static void print_overview(FILE *stream)
{
    fputs("usage: unskid COMMAND [OPTIONS] ...\n\n"
          "Names the instruction that really costs the time, and says why.\n\nCommands:\n",
          stream);
    for (const Command *const *command = commands; *command; command++)
        fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->summary);
    fputs("\nExamples:\n"
          "  unskid run -- ./server --port 8080\n"
          "  unskid report perf.data\n"
          "  perf annotate --stdio | unskid report -\n\n"
          "'unskid COMMAND --help' gives a command's options; 'unskid --version' the version.\n",
          stream);
}

static const Command *find_command(const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (const Command *const *command = commands; *command; command++) {
        if (g_str_equal((*command)->name, name))
            return *command;
        g_ptr_array_add(names, (gpointer)(*command)->name);
    }
    if (g_strv_contains(x86_commands, name))
        error_set(error, ERROR_FAILED,
                  "'%s' needs an x86-64 host; here unskid can only read profiles", name);
    else
        suggest_error(error, ERROR_USAGE, "command", name, names);
    return NULL;
}

static bool is_usage_error(const GError *error)
{
    return error->domain == G_OPTION_ERROR || g_error_matches(error, UNSKID_ERROR, ERROR_USAGE);
}

static int status_of(const Command *command, const GError *error)
{
    if (!command || !command->runs_program)
        return is_usage_error(error) ? EXIT_USAGE : EXIT_FAILURE;
    if (g_error_matches(error, UNSKID_ERROR, ERROR_NOT_FOUND))
        return EXIT_NOT_FOUND;
    if (g_error_matches(error, UNSKID_ERROR, ERROR_NOT_EXECUTABLE))
        return EXIT_NOT_EXECUTABLE;
    return EXIT_OWN_FAILURE;
}

static int run_command(char **words)
{
    g_autoptr(GError) error = NULL;
    const Command *command = find_command(words[0], &error);
    int status = command ? command->run(words, &error) : 0;

    progress_status(terminal_progress(), "%s", "");
    if (!error)
        return status;
    progress_notice(terminal_progress(), "%s", error->message);
    if (is_usage_error(error))
        fprintf(stderr, "Try 'unskid %s%s--help'.\n", command ? command->name : "",
                command ? " " : "");
    return status_of(command, error);
}

int main(int argc, char **argv)
{
    static const char *const help_words[] = { "help", "--help", "-h", NULL };

    // Each trace takes megabytes, which would go back to the kernel and fault in again.
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BYTES);
    exhaustion_catch();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (g_str_equal(argv[1], "--version")) {
        puts("unskid " UNSKID_VERSION);
        return EXIT_SUCCESS;
    }
    if (!g_strv_contains(help_words, argv[1]))
        return run_command(argv + 1);
    if (argc > 2)
        return run_command((char *[]){ argv[2], "--help", NULL });
    print_overview(stdout);
    return EXIT_SUCCESS;
}
