// Compares rows that miss the cache with memcmp(), which has to load from both.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROWS = 1 << 20, ROW_BYTES = 64, STEPS = 200000 };

static volatile size_t compared_bytes = 24;

static __attribute__((noinline)) uint64_t compare(const char *rows, uint64_t state)
{
    for (int i = 0; i < STEPS; i++) {
        const char *one = rows + (state >> 44) * ROW_BYTES;
        const char *other = rows + (state >> 24) % ROWS * ROW_BYTES;

        state = state * 6364136223846793005U + 1 + (uint64_t)memcmp(one, other, compared_bytes);
    }
    return state;
}

int main(void)
{
    char *rows = memset(malloc((size_t)ROWS * ROW_BYTES), 1, (size_t)ROWS * ROW_BYTES);
    volatile uint64_t state = 1;

    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC;)
        state = compare(rows, state);
    free(rows);
    return 0;
}
