#include "cli/exhaustion.h"

#include "base/error.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void say(const char *text)
{
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, text, strlen(text));
}

static G_NORETURN void give_up(const char *reason)
{
    say("unskid: ");
    say(reason);
    say(error_limit_hint(ENOMEM));
    say("\n");
    _exit(EXIT_OWN_FAILURE);
}

// GLib treats a failed allocation or thread as a fatal error, which has no code to tell it by.
static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message,
                          gpointer data)
{
    if (strstr(message, "failed to allocate"))
        give_up("out of memory");
    if (strstr(message, "creating thread"))
        give_up("cannot start a thread, for want of memory or of processes");
    g_log_default_handler(domain, level, message, data);
}

// Other libraries abort when malloc() fails, or use the NULL that it gave them.
static void on_crash(int number)
{
    if (errno == ENOMEM)
        give_up("out of memory");
    signal(number, SIG_DFL);
    raise(number);
}

static void carry_on(G_GNUC_UNUSED int number)
{
}

// Unlike ignoring a signal, a handler does not outlast an exec.
static void handle_if_default(int number, void (*handler)(int))
{
    struct sigaction before;

    if (sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        signal(number, handler);
}

void exhaustion_catch(void)
{
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
    handle_if_default(SIGXFSZ, carry_on);
    if (!*error_limit_hint(ENOMEM))
        return;
    handle_if_default(SIGABRT, on_crash);
    handle_if_default(SIGSEGV, on_crash);
}
