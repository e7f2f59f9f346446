// Most probes are a chain of dependent instructions, timed several times. Noise only adds time, so
// the least is kept. A chain of one-cycle additions turns nanoseconds into cycles.
#include "target/host/calibrate.h"

#include "base/clock.h"
#include "target/host/memory_probes.h"

#include <cpuid.h>
#include <glib.h>
#include <math.h>
#include <sys/mman.h>

enum { LINKS = 16, ROUNDS = 256, TRIES = 3, LINE_BYTES = 64, PAGE_BYTES = 4096 };
enum { HUGE_PAGE_BYTES = 2 << 20 };

typedef void Probe(char *scratch);

// Runs `link` LINKS * ROUNDS times. %0 is a page-aligned address, with a page before it.
#define PROBE(name, setup, link)                                                         \
    static void name(char *scratch)                                                      \
    {                                                                                    \
        long rounds = ROUNDS;                                                            \
        __asm__ volatile(setup "; 1: .rept %c2; " link "; .endr; dec %1; jnz 1b"         \
                         : "+D"(scratch), "+S"(rounds)                                   \
                         : "i"(LINKS)                                                    \
                         : "rax", "rcx", "rdx", "xmm0", "xmm1", "xmm2", "cc", "memory"); \
    }

#define ONES "mov $1, %%eax; cvtsi2sd %%eax, %%xmm0; movapd %%xmm0, %%xmm1"

PROBE(add, "mov $1, %%ecx", "add %%rcx, %%rax")
PROBE(divide32, "mov $7, %%ecx", "or $-65536, %%eax; xor %%edx, %%edx; div %%ecx")
PROBE(divide64, "mov $7, %%ecx", "or $-65536, %%rax; xor %%edx, %%edx; div %%rcx")
PROBE(fp_add, ONES, "addsd %%xmm1, %%xmm0")
PROBE(fp_multiply, ONES, "mulsd %%xmm1, %%xmm0")
PROBE(fp_divide, "movabs $0x3ff0000012345678, %%rax; movq %%rax, %%xmm0; movq %%rax, %%xmm1",
      "divsd %%xmm1, %%xmm0")
PROBE(wide_multiply, ONES, "pmulld %%xmm1, %%xmm0")
PROBE(denormal, ONES "; mov $12345, %%eax; movq %%rax, %%xmm0", "mulsd %%xmm1, %%xmm0")
PROBE(locked, "", "lock addq $1, (%0)")
PROBE(forward, "", "mov %%rax, (%0); mov (%0), %%rax")
PROBE(blocked_forward, "", "mov %%al, (%0); mov (%0), %%eax")
PROBE(page_split, "", "mov %%rax, -4(%0)")

PROBE(taken_branch, "", "jmp 2f; .balign 16; 2:\n")
// Eight independent instructions, for which every core has enough units.
PROBE(eight_wide, "",
      "mov (%0), %%eax; mov $1, %%ecx; mov $2, %%edx; xorps %%xmm0, %%xmm0; "
      "mov 8(%0), %%eax; mov $3, %%ecx; mov $4, %%edx; xorps %%xmm1, %%xmm1")

// The same number of links, in more code than a first-level cache holds.
static void cold_jump(G_GNUC_UNUSED char *scratch)
{
    long rounds = 2;

    __asm__ volatile("1: .rept %c1\n jmp 2f\n .balign 64\n 2:\n .endr\n dec %0\n jnz 1b"
                     : "+r"(rounds)
                     : "i"(LINKS * ROUNDS / 2)
                     : "cc");
}

// `less` is the part of a link that is not the figure.
static const struct {
    const char *figure;
    Probe *probe;
    double less;
} probes[] = {
    { "int_divide32_cycles", divide32, 1 },
    { "int_divide64_cycles", divide64, 1 },
    { "fp_add_cycles", fp_add, 0 },
    { "fp_multiply_cycles", fp_multiply, 0 },
    { "fp_divide_cycles", fp_divide, 0 },
    { "denormal_cycles", denormal, 4 },
    { "lock_cycles", locked, 0 },
    { "stack_forward_cycles", forward, 0 },
    { "blocked_forward_cycles", blocked_forward, 1 },
    { "page_split_cycles", page_split, 0 },
    { "cold_jump_cycles", cold_jump, 0 },
};

static double link_ns(Probe *probe, char *scratch)
{
    double least = INFINITY;

    for (int i = 0; i < TRIES; i++) {
        uint64_t start = clock_now_ns();

        probe(scratch);
        least = fmin(least, (double)(clock_now_ns() - start));
    }
    return least / (LINKS * ROUNDS);
}

static void measure_front_end(Machine *machine)
{
    char scratch[LINE_BYTES] = { 0 };

    machine_set(machine, "taken_branch_cycles",
                link_ns(taken_branch, scratch) * machine->clock_ghz);
    machine_set(machine, "width", 8 / (link_ns(eight_wide, scratch) * machine->clock_ghz));
}

void calibrate_again(Machine *machine)
{
    Machine now = *machine;

    measure_front_end(&now);
    machine->width = fmax(machine->width, now.width);
    machine->taken_branch_cycles = fmin(machine->taken_branch_cycles, now.taken_branch_cycles);
}

static void measure_instructions(Machine *machine, char *scratch)
{
    double cycle_ns = INFINITY;

    // Enough repeats for an idle core to reach its working clock.
    for (int i = 0; i < 100; i++)
        cycle_ns = fmin(cycle_ns, link_ns(add, scratch));
    machine_set(machine, "clock_ghz", 1 / cycle_ns);
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++)
        machine_set(machine, probes[i].figure,
                    link_ns(probes[i].probe, scratch) * machine->clock_ghz - probes[i].less);
    measure_front_end(machine);
    if (__builtin_cpu_supports("sse4.1"))
        machine_set(machine, "wide_multiply_cycles",
                    link_ns(wide_multiply, scratch) * machine->clock_ghz);
}

static double branch_ns(const uint8_t *outcomes, size_t count)
{
    uint64_t start = clock_now_ns();

    for (size_t i = 0; i < count; i++)
        __asm__ volatile("test %0, %0; jz 1f; nop; 1:" : : "q"(outcomes[i]) : "cc");
    return (double)(clock_now_ns() - start);
}

// Half of a run of coin tosses is mispredicted. They must be fresh: a predictor learns thousands.
static void measure_mispredicts(Machine *machine, uint8_t *outcomes)
{
    g_autoptr(GRand) random = g_rand_new();
    double steady = INFINITY, tossed = INFINITY;
    const size_t count = 8192;

    for (int i = 0; i < TRIES; i++) {
        steady = fmin(steady, branch_ns(memset(outcomes, 1, count), count));
        for (size_t n = 0; n < count; n++)
            outcomes[n] = g_rand_int(random) & 1;
        tossed = fmin(tossed, branch_ns(outcomes, count));
    }
    double cycles = (tossed - steady) * machine->clock_ghz / ((double)count / 2);

    // The model adds the load and the test that the next branch waits for.
    machine_set(machine, "mispredict_cycles", cycles - machine->l1_cycles - 1);
}

static Machine measure(Machine machine, char *arena)
{
    measure_instructions(&machine, arena + PAGE_BYTES);
    probe_cache_levels(&machine, arena);
    measure_mispredicts(&machine, (uint8_t *)arena);
    return machine;
}

// A burst of noise outlasts the tries of one probe, but seldom two of three passes.
static Machine median_of_passes(Machine machine, char *arena)
{
    Machine passes[] = { measure(machine, arena), measure(machine, arena),
                         measure(machine, arena) };

    for (size_t i = 0; i < machine_figure_count(); i++) {
        double a = machine_figure(&passes[0], i), b = machine_figure(&passes[1], i);

        machine_set(&machine, machine_figure_name(i),
                    fmax(fmin(a, b), fmin(fmax(a, b), machine_figure(&passes[2], i))));
    }
    return machine;
}

Machine calibrate_host(void)
{
    Machine machine = machine_typical();
    const size_t size = PROBE_ARENA_BYTES + HUGE_PAGE_BYTES;
    char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    probe_cache_sizes(&machine);
    if (mapping == MAP_FAILED)
        return machine;
    // Huge pages keep TLB misses out of the cache latencies.
    char *arena = mapping + -(uintptr_t)mapping % HUGE_PAGE_BYTES;
    madvise(arena, PROBE_ARENA_BYTES, MADV_HUGEPAGE);
    memset(arena, 0, PROBE_ARENA_BYTES);
    machine = median_of_passes(machine, arena);
    probe_usable_l3(&machine, arena);
    munmap(mapping, size);
    return machine;
}

char *calibrate_cpu_name(void)
{
    unsigned words[13] = { 0 };

    for (size_t i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + (unsigned)i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2],
                    &words[4 * i + 3]);
    return g_strstrip(g_strdup((const char *)words));
}
