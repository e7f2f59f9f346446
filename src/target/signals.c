#include "target/signals.h"

#include "base/clock.h"

#include <glib.h>

// SIGPIPE and SIGXFSZ are held so that unskid's own failed writes are errors, not its end.
static sigset_t held_set(void)
{
    static const int numbers[] = { SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                   SIGALRM, SIGTSTP, SIGTTIN, SIGTTOU, SIGPIPE, SIGXFSZ };
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&set, numbers[i]);
    return set;
}

SavedSignals signals_hold(void)
{
    sigset_t held = held_set();
    SavedSignals saved;

    pthread_sigmask(SIG_BLOCK, &held, &saved.mask);
    // If it is ignored, children cannot be waited for.
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &saved.child_action);
    return saved;
}

void signals_restore(const SavedSignals *saved)
{
    sigaction(SIGCHLD, &saved->child_action, NULL);
    pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
}

void signals_release(const SavedSignals *saved)
{
    while (signals_take(0, NULL))
        continue;
    signals_restore(saved);
}

int signals_take(uint64_t timeout_ns, siginfo_t *info)
{
    struct timespec timeout = clock_timespec(timeout_ns);
    sigset_t held = held_set();
    int number = sigtimedwait(&held, info, &timeout);

    return MAX(number, 0);
}

void signals_suffer(int number)
{
    struct sigaction action;
    sigset_t only, mask;
    int unchangeable = sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &action);

    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, &mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (!unchangeable)
        sigaction(number, &action, NULL);
}

// One that unskid was started ignoring, as under nohup, asks nothing.
bool signals_is_stop_request(int number)
{
    struct sigaction action;

    return (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

bool signals_stop_is_pending(void)
{
    sigset_t pending;

    sigpending(&pending);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&pending, number) == 1 && signals_is_stop_request(number))
            return true;
    return false;
}
