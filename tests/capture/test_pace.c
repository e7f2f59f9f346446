// Loop counters, from the registers of made-up samples.
#include "capture/pace.h"

enum { SAMPLES = 200, PERIOD_NS = 500000, RCX = 1, RSI = 6 };

typedef void Advance(Registers *registers, int sample, GRand *random);

static Profile *profile_after(Advance *advance, ThreadId threads)
{
    g_autoptr(PaceMeter) meter = pace_meter_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree Registers *registers = g_new0(Registers, threads);
    Profile *profile = profile_new(ORIGIN_RECORDING);

    profile_add_function(profile, (Function){ .name = "loop" });
    for (int sample = 1; sample <= SAMPLES; sample++) {
        for (ThreadId thread = 0; thread < threads; thread++) {
            advance(&registers[thread], sample, random);
            pace_meter_add(meter, thread, 0, &registers[thread],
                           (uint64_t)sample * PERIOD_NS + thread);
        }
    }
    pace_meter_finish(meter, profile);
    return profile;
}

// Each tenth sample finds the pointer back at its array's start.
static void count_and_hash(Registers *registers, int sample, GRand *random)
{
    registers->value[DWARF_RCX] -= (uint64_t)g_rand_int_range(random, 9000, 11000);
    registers->value[DWARF_RSI] = 0x7000000 + (uint64_t)sample % 10 * 80000;
    registers->value[DWARF_RAX] = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    registers->value[DWARF_RBX] = 42;
}

static void test_each_threads_counter_and_pointer_have_a_pace(void)
{
    g_autoptr(Profile) profile = profile_after(count_and_hash, 3);
    const Pace *paces = (const Pace *)profile->paces->data;

    g_assert_cmpuint(profile->paces->len, ==, 2);
    g_assert_cmpuint(paces[0].reg, ==, RCX);
    g_assert_cmpfloat_with_epsilon(paces[0].per_ns, -0.02, 0.001);
    g_assert_cmpuint(paces[1].reg, ==, RSI);
    g_assert_cmpfloat_with_epsilon(paces[1].per_ns, 0.16, 0.001);
}

static void count_in_short_loop(Registers *registers, G_GNUC_UNUSED int sample, GRand *random)
{
    registers->value[DWARF_RCX] = g_rand_int(random) % 4096;
}

static void test_the_counter_of_a_short_loop_has_none(void)
{
    g_autoptr(Profile) profile = profile_after(count_in_short_loop, 1);

    g_assert_cmpuint(profile->paces->len, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pace/counter-and-pointer", test_each_threads_counter_and_pointer_have_a_pace);
    g_test_add_func("/pace/short-loop", test_the_counter_of_a_short_loop_has_none);
    return g_test_run();
}
