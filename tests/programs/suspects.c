// A chain of divides that costs the time, a line and a function that never run, and a loop in the
// kernel.
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#ifdef BALLAST
#define WORDS 1000000 // that the chain reads
#else
#define WORDS 1
#endif
static volatile uint64_t words[WORDS];

// A replay in which the clocks disagree crashes, and so measures nothing.
__attribute__((noipa, unused)) static uint64_t read_clocks(void)
{
    struct timespec precise;
    struct timeval day;

    clock_gettime(CLOCK_REALTIME, &precise);
    gettimeofday(&day, NULL);
    if (day.tv_sec < precise.tv_sec - 100 || time(NULL) < day.tv_sec - 100)
        __builtin_trap();
    return (uint64_t)precise.tv_nsec;
}

__attribute__((noipa)) static uint64_t divide(uint64_t value, uint64_t by)
{
    for (int i = 0; i < 1000000; i++) {
        value = (value | words[WORDS - 1 - i % WORDS]) / by; // HOT
#ifdef CLOCKS
        if (i % 1000 == 0)
            value += read_clocks();
#endif
    }
    if (by > 100)
        value *= by; // COLD
    return value;
}

__attribute__((noipa)) uint64_t never_called(uint64_t value, uint64_t by)
{
    return value % by; // IDLE
}

int main(int argc, char **argv)
{
    uint64_t value = 1;

    for (uint64_t i = 0; i < WORDS; i++)
        words[i] = ~i;
    while (clock() < CLOCKS_PER_SEC / 2) {
        for (int i = 0; i < 10 && argc == 1; i++)
            value = divide(value, 3);
        for (int i = 0; i < 1000 && argc > 1; i++)
            value += access(argv[1], F_OK);
    }
    puts(value ? "done" : "none");
    return 3;
}
