/*
 * brighten-bytes: adds a step to every pixel of a small grey image held in a
 * struct.
 *
 * A byte store may alias anything, so the compiler reloads the pointer and the
 * length from the struct after each pixel and cannot vectorise the loop.
 *
 * With -DFIXED (or -DTWIN) the pointer and the length are copied to locals
 * first, and the loop is vectorised.
 *
 * pattern: alias-reload
 * flags: -O3
 */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#if defined TWIN && !defined FIXED
#define FIXED
#endif
#define NOINLINE __attribute__((noipa))

#define ROUNDS 200000L

struct image {
    uint8_t *pixels;
    size_t count;
};

static uint8_t storage[16384];

NOINLINE static void brighten(struct image *image, uint8_t step)
{
#ifdef FIXED
    uint8_t *pixels = image->pixels;
    size_t count = image->count;
    for (size_t i = 0; i < count; i++)
        pixels[i] += step;
#else
    for (size_t i = 0; i < image->count; i++) /* CULPRIT */
        image->pixels[i] += step;             /* CULPRIT */
#endif
}

static uint64_t run(void)
{
    struct image image = { storage, sizeof storage };
    for (long r = 0; r < ROUNDS; r++)
        brighten(&image, r | 1);
    return storage[77];
}

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(void)
{
    double start = now();
    uint64_t checksum = run();
    fprintf(stderr, "elapsed %.4f\n", now() - start);
    printf("checksum %016llx\n", (unsigned long long)checksum);
    return 0;
}
