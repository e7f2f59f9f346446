// Starts short threads or children, one after another, each with about 50 us of work.
//
// usage: tasks threads|children COUNT
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *work(void *unused)
{
    volatile unsigned long state = 1;

    for (int i = 0; i < 15000; i++)
        state = state * 6364136223846793005UL + 1;
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        pthread_t thread;

        if (strcmp(argv[1], "threads") == 0) {
            if (pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL))
                return 1;
        } else if (fork() == 0) {
            _exit(work(NULL) != NULL);
        } else if (wait(NULL) < 0) {
            return 1;
        }
    }
    return 0;
}
