// A busy server that times its own stalls: the gaps between two readings of the clock.
//
// usage: stalls MAPPINGS IDLE_THREADS SECONDS
// It prints "ready", and at the end each stall of over 0.2 ms that was not spent waiting for a CPU.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { TABLE_WORDS = 1 << 23, MOST_STALLS = 1 << 16 };

static unsigned long table[TABLE_WORDS];
static double stalls_ms[MOST_STALLS];

static double now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// The second figure of schedstat is the time spent on a run queue.
static double queued_ms(int schedstat)
{
    char text[64] = "", *at = text;

    if (pread(schedstat, text, sizeof text - 1, 0) > 0)
        strtod(text, &at);
    return strtod(at, NULL) / 1e6;
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static void grow(long mappings, long threads)
{
    pthread_attr_t small;

    for (long i = 0; i < mappings; i++)
        if (mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            exit(1);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    for (long i = 0; i < threads; i++)
        pthread_create(&(pthread_t){ 0 }, &small, rest, NULL);
    for (unsigned long i = 0; i < TABLE_WORDS; i++)
        table[i] = i * 0x9e3779b97f4a7c15;
}

static size_t serve(double seconds)
{
    int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    double last_ms = now_ms(), end_ms = last_ms + 1e3 * seconds, queued = queued_ms(schedstat);
    volatile unsigned long at = 1;
    size_t count = 0;

    for (unsigned long round = 0; last_ms < end_ms && count < MOST_STALLS; round++) {
        for (int i = 0; i < 200; i++)
            at = table[(at >> 20) % TABLE_WORDS] + round;

        double gap_ms = now_ms() - last_ms;
        if (gap_ms > 0.2) {
            double before = queued;

            queued = queued_ms(schedstat);
            stalls_ms[count++] = gap_ms - (queued - before);
        }
        last_ms = now_ms();
    }
    return count;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    grow(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    puts("ready");
    fflush(stdout);
    for (size_t i = 0, count = serve(strtod(argv[3], NULL)); i < count; i++)
        if (stalls_ms[i] > 0.2)
            printf("%.3f\n", stalls_ms[i]);
    return 0;
}
