// Noise only adds time, so each probe keeps the least of a few tries.
#include "target/host/memory_probes.h"

#include "base/clock.h"

#include <glib.h>
#include <math.h>

enum {
    TRIES = 3,
    LINE_BYTES = 64,
    CHASE_LOADS = 4096,
    COLD_LINES = 1024,               // that a probe of memory flushes and then touches
    SKIPPING_BYTES = 4 * LINE_BYTES, // a stride that the prefetcher of neighbouring lines misses
    WORK_CYCLES = 60,                // of the twenty multiplications in sweep_slowly()
};

static char *read_cache_file(int index, const char *name)
{
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

// sysconf() would give the last level of a whole AMD socket, of which a core can use only a part.
void probe_cache_sizes(Machine *machine)
{
    for (int index = 0;; index++) {
        g_autofree char *level = read_cache_file(index, "level");
        g_autofree char *type = read_cache_file(index, "type");
        g_autofree char *kib = read_cache_file(index, "size");

        if (!level || !type || !kib)
            return;
        g_autofree char *figure = level[0] == '1'
                                      ? g_strdup_printf("l1%c_bytes", g_ascii_tolower(type[0]))
                                      : g_strdup_printf("l%c_bytes", level[0]);
        machine_set(machine, figure, g_ascii_strtod(kib, NULL) * 1024);
    }
}

// A cycle of pointers in random order, which no prefetcher can follow.
typedef struct {
    char *base;
    size_t count;
    void *at;
} ChaseRing;

static void **ring_link(const ChaseRing *ring, size_t index)
{
    return (void **)(ring->base + index * LINE_BYTES);
}

// Sattolo's shuffle, which leaves a single cycle.
static ChaseRing ring_new(char *base, size_t count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    ChaseRing ring = { base, count, NULL };

    for (size_t i = 0; i < count; i++) {
        void **link = ring_link(&ring, i);
        void **other = ring_link(&ring, i ? g_rand_int(random) % i : 0);

        *link = i ? *other : NULL;
        *other = link;
    }
    ring.at = ring_link(&ring, 0);
    return ring;
}

static double chase_ns(ChaseRing *ring, size_t loads)
{
    uint64_t start = clock_now_ns();
    void *at = ring->at;

    for (size_t i = 0; i < loads; i++)
        __asm__ volatile("mov (%0), %0" : "+r"(at) : : "memory");
    ring->at = at;
    return (double)(clock_now_ns() - start) / (double)loads;
}

static void sweep(const volatile char *arena, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += LINE_BYTES)
        (void)arena[at];
}

// Some last-level caches keep a line only once it has come back a few times.
static double warm_load_ns(char *base, size_t count)
{
    ChaseRing ring = ring_new(base, count);

    for (int i = 0; i < TRIES; i++)
        sweep(base, count * LINE_BYTES);
    double least = chase_ns(&ring, MAX(count, CHASE_LOADS));

    for (int i = 0; i < TRIES; i++)
        least = fmin(least, chase_ns(&ring, CHASE_LOADS));
    return least;
}

// Lines that a probe touches in order, having flushed them. Flushing spares it a buffer larger
// than the last-level cache.
typedef char *ColdLines[COLD_LINES];
typedef void ColdProbe(ColdLines lines);

// Each address seems to depend on the load before, so no two misses overlap.
static void load_in_turn(ColdLines lines)
{
    uintptr_t zero = 0;

    for (size_t i = 0; i < COLD_LINES; i++)
        __asm__ volatile("mov (%1, %0), %0; and $0, %0" : "+r"(zero) : "r"(lines[i]) : "cc");
}

// The work between the loads gives a prefetcher the time to get ahead.
static void sweep_slowly(ColdLines lines)
{
    uintptr_t zero = 0;

    for (size_t i = 0; i < COLD_LINES; i++)
        __asm__ volatile("mov (%1, %0), %0; and $0, %0; .rept 20; imul %0, %0; .endr"
                         : "+r"(zero)
                         : "r"(lines[i])
                         : "cc");
}

static void load_at_once(ColdLines lines)
{
    for (size_t i = 0; i < COLD_LINES; i++)
        (void)*(volatile char *)lines[i];
}

static void store_at_once(ColdLines lines)
{
    for (size_t i = 0; i < COLD_LINES; i++)
        *(volatile char *)lines[i] = 0;
}

// In a real program each line that arrives evicts another, so the flushed lines' places in the
// second level are filled from the far end of the arena.
static double cold_line_cycles(const Machine *machine, const char *arena, ColdProbe *probe,
                               ColdLines lines)
{
    size_t filler_bytes = MIN((size_t)machine->l2_bytes, PROBE_ARENA_BYTES / 2);
    double least_ns = INFINITY;

    for (int i = 0; i < TRIES; i++) {
        for (size_t line = 0; line < COLD_LINES; line++)
            __builtin_ia32_clflush(lines[line]);
        __builtin_ia32_mfence();
        sweep(arena + PROBE_ARENA_BYTES - filler_bytes, filler_bytes);

        uint64_t start = clock_now_ns();
        probe(lines);
        least_ns = fmin(least_ns, (double)(clock_now_ns() - start));
    }
    return least_ns / COLD_LINES * machine->clock_ghz;
}

static void draw_lines(GRand *random, char *arena, size_t bytes, ColdLines lines)
{
    for (size_t i = 0; i < COLD_LINES; i++)
        lines[i] = arena + g_rand_int(random) % (bytes / LINE_BYTES) * LINE_BYTES;
}

static void probe_random_lines(Machine *machine, char *arena)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    ColdLines lines;

    draw_lines(random, arena, PROBE_ARENA_BYTES / 2, lines);
    machine_set(machine, "memory_cycles", cold_line_cycles(machine, arena, load_in_turn, lines));
    machine_set(machine, "parallel_load_misses",
                machine->memory_cycles / cold_line_cycles(machine, arena, load_at_once, lines));
    machine_set(machine, "parallel_store_misses",
                machine->memory_cycles / cold_line_cycles(machine, arena, store_at_once, lines));
}

static void probe_sweeps(Machine *machine, char *arena)
{
    ColdLines lines;

    for (size_t i = 0; i < COLD_LINES; i++)
        lines[i] = arena + i * LINE_BYTES;
    machine_set(machine, "stream_cycles", cold_line_cycles(machine, arena, load_at_once, lines));
    for (size_t i = 0; i < COLD_LINES; i++)
        lines[i] = arena + i * SKIPPING_BYTES;
    machine_set(machine, "stride_cycles", cold_line_cycles(machine, arena, load_at_once, lines));
    machine_set(machine, "stride_wait_cycles",
                cold_line_cycles(machine, arena, sweep_slowly, lines) - WORK_CYCLES -
                    machine->l1_cycles);
}

void probe_cache_levels(Machine *machine, char *arena)
{
    const struct {
        const char *figure;
        double bytes;
    } levels[] = {
        { "l1_cycles", machine->l1d_bytes / 4 },
        { "l2_cycles", machine->l1d_bytes * 4 },
        { "l3_cycles", machine->l2_bytes * 2.5 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        size_t lines = (size_t)MIN(levels[i].bytes, PROBE_ARENA_BYTES) / LINE_BYTES;

        machine_set(machine, levels[i].figure, warm_load_ns(arena, lines) * machine->clock_ghz);
    }
    probe_random_lines(machine, arena);
    probe_sweeps(machine, arena);
}

// The share of random loads that the caches serve, once all of `bytes` has been read a few times.
static double hit_rate(const Machine *machine, char *arena, size_t bytes)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    double least_ns = INFINITY;
    ColdLines lines;

    for (int i = 0; i < TRIES; i++) {
        draw_lines(random, arena, bytes, lines);
        sweep(arena, bytes);

        uint64_t start = clock_now_ns();
        load_in_turn(lines);
        least_ns = fmin(least_ns, (double)(clock_now_ns() - start));
    }
    double cycles = least_ns / COLD_LINES * machine->clock_ghz;
    return (machine->memory_cycles - cycles) / fmax(machine->memory_cycles - machine->l3_cycles, 1);
}

// If the whole arena stays in the cache, the probe has found only a lower bound.
void probe_usable_l3(Machine *machine, char *arena)
{
    double kept_bytes = machine->l2_bytes, rate = 1;

    for (size_t bytes = PROBE_ARENA_BYTES / 4; bytes <= PROBE_ARENA_BYTES && rate > 0.5;
         bytes *= 2) {
        rate = fmin(hit_rate(machine, arena, bytes), 1);
        kept_bytes = fmax(kept_bytes, rate * (double)bytes);
    }
    if (rate <= 0.5 || kept_bytes > machine->usable_l3_share * machine->l3_bytes)
        machine_set(machine, "usable_l3_share", kept_bytes / machine->l3_bytes);
}
