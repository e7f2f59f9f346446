// A short job that sorts, divides and formats, for comparing recordings. With -DREGRESSED it
// handles one batch more, which is 10% more work.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef REGRESSED
enum { BATCHES = 11 };
#else
enum { BATCHES = 10 };
#endif
enum { ORDERS = 1 << 15 };

static uint64_t seed = 1;
static uint32_t amounts[ORDERS];

static uint32_t next_random(void)
{
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)(seed >> 33);
}

static int by_amount(const void *one, const void *other)
{
    return (int)*(const uint32_t *)one - (int)*(const uint32_t *)other;
}

__attribute__((noipa)) static uint64_t apportion(uint64_t total)
{
    for (int i = 0; i < 12 * ORDERS; i++)
        total += (total | UINT64_C(1) << 60) / (amounts[i % ORDERS] | 1);
    return total;
}

__attribute__((noipa)) static uint64_t describe(void)
{
    uint64_t length = 0;
    char text[32];

    for (int i = 0; i < ORDERS; i++)
        length += (uint64_t)snprintf(text, sizeof text, "%u", amounts[i]);
    return length;
}

int main(void)
{
    uint64_t total = 0;

    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; i < ORDERS; i++)
            amounts[i] = next_random();
        qsort(amounts, ORDERS, sizeof *amounts, by_amount);
        total = apportion(total) + describe();
    }
    printf("%lu\n", total);
}
