// One source line reads two tables that miss the cache, and is inlined into two loops.
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { WORDS = 1 << 22, STEPS = 200000 };

static uint64_t *first, *second;

static uint64_t *filled(uint64_t state)
{
    uint64_t *words = malloc(WORDS * sizeof *words);

    for (size_t i = 0; i < WORDS; i++)
        words[i] = (state = state * 6364136223846793005U + 1) >> 32;
    return words;
}

static inline __attribute__((always_inline)) uint64_t walk(uint64_t at)
{
    for (uint64_t i = 0; i < STEPS; i++)
        at = second[first[(at + i) % WORDS] % WORDS];
    return at;
}

static __attribute__((noinline)) uint64_t walk_here(uint64_t at)
{
    return walk(at) + 1;
}

static __attribute__((noinline)) uint64_t walk_there(uint64_t at)
{
    return walk(at) + 2;
}

int main(void)
{
    volatile uint64_t at = 0;

    first = filled(1);
    second = filled(2);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC;)
        at = walk_there(walk_here(at));
    return 0;
}
