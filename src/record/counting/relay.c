#include "record/counting/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 16 };

struct Relay {
    int from, to, copy, stop;
    size_t room; // in the copy
    bool lost;
    GThread *thread;
};

// Returns false once the relay is to stop.
static bool await(const Relay *relay, int fd, short events)
{
    struct pollfd both[] = { { relay->stop, POLLIN, 0 }, { fd, events, 0 } };

    return TEMP_FAILURE_RETRY(poll(both, G_N_ELEMENTS(both), -1)) > 0 && !both[0].revents;
}

static void keep(Relay *relay, const char *bytes, size_t size)
{
    if (relay->copy < 0 || relay->lost)
        return;
    relay->lost = size > relay->room || write(relay->copy, bytes, size) != (ssize_t)size;
    relay->room -= size;
}

static bool pass_on(const Relay *relay, const char *bytes, size_t size)
{
    for (size_t done = 0; relay->to >= 0 && done < size;) {
        if (!await(relay, relay->to, POLLOUT))
            return false;
        ssize_t written = write(relay->to, bytes + done, size - done);
        if (written < 0 && errno != EAGAIN)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

static gpointer run(gpointer data)
{
    Relay *relay = data;
    char bytes[BUFFER_BYTES];

    while (await(relay, relay->from, POLLIN)) {
        ssize_t size = read(relay->from, bytes, sizeof bytes);

        if (size < 0 && errno == EAGAIN)
            continue;
        if (size <= 0)
            break;
        keep(relay, bytes, (size_t)size);
        if (!pass_on(relay, bytes, (size_t)size))
            break;
    }
    close(relay->from);
    if (relay->to >= 0)
        close(relay->to);
    return NULL;
}

// The thread takes no signals: those for the program go through the thread that launched it.
Relay *relay_start(int from, int to, int copy, size_t most_copied)
{
    Relay *relay = g_new(Relay, 1);
    sigset_t all, before;

    *relay = (Relay){ from, to, copy, eventfd(0, EFD_CLOEXEC), .room = most_copied };
    if (to >= 0)
        fcntl(to, F_SETFL, O_NONBLOCK);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    relay->thread = g_thread_new("relay", run, relay);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return relay;
}

bool relay_stop(Relay *relay)
{
    eventfd_write(relay->stop, 1);
    g_thread_join(relay->thread);
    close(relay->stop);

    bool complete = !relay->lost;
    g_free(relay);
    return complete;
}
