// Reads /dev/zero in pieces of the given size for half a second of CPU time, and prints how many
// reads it made in each second. With a size of 0 it calls getppid() instead.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    static char buffer[1 << 16];
    size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    int zeros = open("/dev/zero", O_RDONLY);
    double start = seconds(CLOCK_MONOTONIC), calls = 0;

    for (; seconds(CLOCK_PROCESS_CPUTIME_ID) < 0.5; calls += 1000)
        for (int i = 0; i < 1000; i++)
            if ((size ? read(zeros, buffer, size) : getppid()) < 0)
                return 1;
    printf("%.0f\n", calls / (seconds(CLOCK_MONOTONIC) - start));
    return 0;
}
