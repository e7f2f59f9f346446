// For a sanitizer: works beside a sleeping thread, leaves output in its buffer, and may leak.
//
// usage: leaker [leak]
#include "burn.h"

#include <pthread.h>
#include <unistd.h>

static void *volatile block;

static void *rest(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_create(&(pthread_t){ 0 }, NULL, rest, NULL);
    burn(300);
    for (int i = 0; i < 2000; i++) {
        block = argc > 1 ? malloc(100) : NULL;
        getppid();
    }
    puts("buffered");
    return 7;
}
