/*
 * masked-floor: raises the readings that are under a floor, eight at a time,
 * with a masked store.
 *
 * On Zen 1 to 3 the masked store is a long microcode sequence. The data fits in
 * the first-level cache.
 *
 * With -DFIXED (or -DTWIN) the lanes are blended in a register and written with
 * a plain store.
 *
 * cause: microcode
 * mnemonic: vpmaskmovd
 * flags: -mavx2
 */
#include <immintrin.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#if defined TWIN && !defined FIXED
#define FIXED
#endif
#define NOINLINE __attribute__((noipa))

#define ROUNDS 1500000L
#define COUNT 2048

static int32_t readings[COUNT] __attribute__((aligned(64)));

static void setup(void)
{
    for (int i = 0; i < COUNT; i++)
        readings[i] = i * 2654435761u >> 10;
}

NOINLINE static void raise_to(int32_t *p, int32_t level)
{
    __m256i floor = _mm256_set1_epi32(level);
    for (long i = 0; i < COUNT; i += 8) {
        __m256i old = _mm256_load_si256((__m256i *)(p + i));
        __m256i low = _mm256_cmpgt_epi32(floor, old);
#ifdef FIXED
        _mm256_store_si256((__m256i *)(p + i), _mm256_blendv_epi8(old, floor, low));
#else
        __asm__("vpmaskmovd %2, %1, %0" /* CULPRIT */
                : "+m"(*(__m256i *)(p + i))
                : "x"(low), "x"(floor));
#endif
    }
}

static uint64_t run(void)
{
    uint64_t digest = 0;
    for (long r = 0; r < ROUNDS; r++)
        raise_to(readings, r);
    for (int i = 0; i < COUNT; i++)
        digest += readings[i];
    return digest;
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(void)
{
    setup();
    double start = now();
    uint64_t checksum = run();
    fprintf(stderr, "elapsed %.4f\n", now() - start);
    printf("checksum %016llx\n", (unsigned long long)checksum);
    return 0;
}
