// Spends its time in known places, one chore after another.
//
// usage: chores CHORE[=NUMBER]...
#include "burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHORE __attribute__((noinline, noipa)) void
#define FOR_MS(ms)                                                      \
    for (double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + (double)(ms); \
         clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)

enum { PAGE = 4096 };

CHORE first(long ms)
{
    burn((double)ms);
}

CHORE second(long ms)
{
    burn((double)ms);
}

static void touch(char *memory, size_t size, size_t step)
{
    for (size_t at = 0; at < size; at += step)
        *(volatile char *)(memory + at) = 1; // the store that faults
}

CHORE faults(long ms)
{
    size_t size = 16 << 20;

    FOR_MS(ms)
    {
        char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        madvise(memory, size, MADV_NOHUGEPAGE);
        touch(memory, size, PAGE);
        munmap(memory, size);
    }
}

CHORE calls(long ms)
{
    static char buffer[1 << 16];
    int zero = open("/dev/urandom", O_RDONLY);

    FOR_MS(ms)
    {
        for (int i = 0; i < 100; i++)
            CHECK(read(zero, buffer, sizeof buffer) == sizeof buffer);
    }
}

CHORE copies(long ms)
{
    static char from[1 << 20], to[1 << 20];
    volatile size_t size = sizeof to;

    FOR_MS(ms)
    {
        for (int i = 0; i < 100; i++)
            memcpy(to, from, size); // the call that copies
        __asm__ volatile("" : : "r"(to), "r"(from) : "memory");
    }
}

CHORE clocks(long ms)
{
    FOR_MS(ms)
    {
        for (int i = 0; i < 100000; i++)
            clock_ms(CLOCK_MONOTONIC_COARSE);
    }
}

// Reserves so many GiB, and reads all over a part of each.
CHORE heap(long gib)
{
    size_t size = (size_t)gib << 30, at = 0;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    CHECK(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    touch(memory, size, 1 << 20);
    FOR_MS(300)
    {
        for (int i = 0; i < 100000; i++) {
            at = at * 6364136223846793005UL + 1442695040888963407UL;
            CHECK(memory[(at >> 33) % (size >> 20) << 20] == 1);
        }
    }
}

CHORE plugin(long ms)
{
    void *library = dlopen("./plugin.so", RTLD_NOW);

    CHECK(library);
    ((void (*)(long))dlsym(library, "second"))(ms);
    dlclose(library);
}

static void *named_thread(void *ms)
{
    prctl(PR_SET_NAME, "worker");
    second((long)ms);
    return NULL;
}

CHORE beside(long ms)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, named_thread, (void *)ms) == 0);
    first(ms);
    pthread_join(thread, NULL);
}

CHORE threads(long count)
{
    pthread_t all[count];

    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&all[i], NULL, named_thread, (void *)5) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

// Starts threads that only sleep, as in a server with a large pool.
CHORE idle(long count)
{
    pthread_attr_t small;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&(pthread_t){ 0 }, &small, rest, NULL) == 0);
}

// Neighbours differ in their protection, so that the kernel cannot merge them.
CHORE mappings(long count)
{
    for (long i = 0; i < count; i++)
        CHECK(mmap(NULL, PAGE, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
}

// Threads come and go; prints how many timers the process is left with.
CHORE relay(long count)
{
    char line[256];
    int timers = 0;

    for (long i = 0; i < count; i++)
        threads(1);

    FILE *list = fopen("/proc/self/timers", "r");
    while (list && fgets(line, sizeof line, list))
        timers += !strncmp(line, "ID:", 3);
    printf("%d\n", timers);
}

CHORE children(long count)
{
    for (long i = 0; i < count; i++) {
        int status;

        if (!fork()) {
            spin(1000000); // not a time: where stops are slow, tracing would use that up
            clock_ms(CLOCK_THREAD_CPUTIME_ID); // a child gets its timer at its first system call
            spin(1000000);
            _exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
}

// The C library would leave its own signals out of the mask.
CHORE deaf(long ms)
{
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){ -1 }, NULL, sizeof(long));
    second(ms);
}

CHORE ready(long unused)
{
    (void)unused;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("%d\n", getpid());
    fflush(stdout);
}

// Works until its standard input ends, alone or beside threads that come and go.
CHORE serve(long alone)
{
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    while (read(STDIN_FILENO, &(char){ 0 }, 1))
        (alone ? first : beside)(20);
}

static void *do_nothing(void *unused)
{
    return unused;
}

// Starts so many empty threads in turn, or with 0, until its standard input ends.
CHORE churn(long count)
{
    fcntl(STDIN_FILENO, F_SETFL, count ? 0 : O_NONBLOCK);
    for (long i = 0; count ? i < count : read(STDIN_FILENO, &(char){ 0 }, 1); i++) {
        pthread_t thread;

        CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

// Starts so many empty children in turn, and then one that is busy.
CHORE brood(long count)
{
    for (long i = 0; i <= count; i++) {
        if (!fork()) {
            if (i == count)
                second(600);
            _exit(0);
        }
        CHECK(wait(NULL) > 0);
    }
}

CHORE flood(long bytes)
{
    static char text[1 << 20];

    memset(text, 'x', sizeof text);
    CHECK(write(STDOUT_FILENO, text, (size_t)bytes) == bytes);
}

CHORE crash(long address)
{
    *(volatile int *)address = 1;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long);
    } chores[] = { { "first", first },     { "second", second }, { "faults", faults },
                   { "calls", calls },     { "copies", copies }, { "clocks", clocks },
                   { "heap", heap },       { "plugin", plugin }, { "beside", beside },
                   { "threads", threads }, { "relay", relay },   { "children", children },
                   { "deaf", deaf },       { "ready", ready },   { "serve", serve },
                   { "crash", crash },     { "idle", idle },     { "churn", churn },
                   { "brood", brood },     { "flood", flood },   { "mappings", mappings } };

    for (int word = 1; word < argc; word++) {
        char *number = argv[word], *name = strsep(&number, "=");

        for (size_t i = 0; i < sizeof chores / sizeof *chores; i++)
            if (!strcmp(name, chores[i].name))
                chores[i].run(number ? strtol(number, NULL, 10) : 0);
    }
    puts("done");
    return 0;
}
