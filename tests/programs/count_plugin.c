// `count_plugin A.so B.so ...` forks a process for each library. They load theirs at one address,
// all at the same time and while a second thread runs, and each prints what its answer() gave.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *spin(void *unused)
{
    for (volatile long i = 0; i < 20000000; i++)
        continue;
    return unused;
}

static void ask(const char *library, pthread_barrier_t *all)
{
    pthread_t thread;

    pthread_create(&thread, NULL, spin, NULL);
    int (*answer)(void) = (int (*)(void))dlsym(dlopen(library, RTLD_NOW), "answer");
    int first = answer();
    pthread_barrier_wait(all);
    printf("%s %d %d\n", library, first, answer());
    pthread_join(thread, NULL);
    exit(0);
}

int main(int argc, char **argv)
{
    pthread_barrier_t *all =
        mmap(NULL, sizeof *all, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrierattr_t shared;

    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(all, &shared, (unsigned)argc - 1);
    for (int i = 1; i < argc; i++)
        if (fork() == 0)
            ask(argv[i], all);
    while (wait(NULL) > 0)
        continue;
}
