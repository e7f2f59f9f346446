#include "base/clock.h"
#include "record/schedule.h"

#include <glib.h>

#define TICK_NS (4 * NS_PER_MS)

typedef struct {
    double seconds; // of CPU time
    unsigned threads;
    uint64_t pause_ns;
    double effort;
    bool novel, keeps_pace;
    uint64_t max_pause_ns;
} Program;

typedef struct {
    unsigned all, in_second_half;
    double paused_share;
} Taken;

static Taken run(Program program)
{
    uint64_t total_ns = (uint64_t)(program.seconds * 1e9);
    Schedule schedule = { .keeps_pace = program.keeps_pace, .max_pause_ns = program.max_pause_ns };
    Taken taken = { 0 };
    uint64_t wall_ns = 0;

    while (schedule.cpu_ns < total_ns) {
        schedule_add_cpu(&schedule, TICK_NS);
        wall_ns += TICK_NS / program.threads;
        if (!schedule_is_due(&schedule, wall_ns, program.novel))
            continue;
        schedule_took(&schedule, program.pause_ns, program.effort, 0.5);
        wall_ns += program.pause_ns;
        taken.all++;
        taken.in_second_half += schedule.cpu_ns > total_ns / 2;
    }
    taken.paused_share = (double)schedule.paused_ns / (double)wall_ns;
    return taken;
}

static void test_a_run_of_any_length_gets_enough_windows_all_along(void)
{
    for (unsigned seconds = 1; seconds <= 10000; seconds *= 10) {
        Taken taken = run((Program){ seconds, 1, 10 * NS_PER_MS, .effort = 1 });

        g_assert_cmpuint(taken.all, >=, 20);
        g_assert_cmpuint(taken.all, <=, 400);
        g_assert_cmpuint(taken.in_second_half, >=, taken.all / 15);
    }
}

static void test_short_windows_and_new_code_bring_more(void)
{
    unsigned usual = run((Program){ 10, 1, NS_PER_MS, .effort = 1 }).all;

    g_assert_cmpuint(run((Program){ 10, 1, NS_PER_MS, .effort = 0 }).all, >, 4 * usual);
    g_assert_cmpuint(run((Program){ 10, 1, NS_PER_MS, 1, .novel = true }).all, >, 2 * usual);
}

static void test_familiar_code_gets_fewer_once_there_are_enough(void)
{
    Program program = { 10, 1, NS_PER_MS, .effort = 1 };
    unsigned familiar = run(program).in_second_half;

    program.keeps_pace = true;
    g_assert_cmpuint(familiar, >, 0);
    g_assert_cmpuint(run(program).in_second_half, >=, 2 * familiar);
}

static void test_slow_windows_are_fewer_but_still_all_along(void)
{
    Taken quick = run((Program){ 1, 1, NS_PER_MS, .effort = 1 });
    Taken slow = run((Program){ 1, 1, 30 * NS_PER_MS, .effort = 1 });

    g_assert_cmpuint(slow.all, <, quick.all * 3 / 4);
    g_assert_cmpuint(slow.all, >=, 12);
    g_assert_cmpuint(slow.in_second_half, >=, 2);
}

static void test_windows_are_shorter_after_a_few_whole_ones(void)
{
    Schedule schedule = { 0 };

    for (int i = 0; i < 6; i++)
        schedule_took(&schedule, NS_PER_MS, 0.5, 0.5);
    g_assert_cmpuint(schedule_length_divisor(&schedule), ==, 1);
    schedule_took(&schedule, NS_PER_MS, 1, 0.5);
    g_assert_cmpuint(schedule_length_divisor(&schedule), ==, 4);
}

static void test_many_threads_are_not_paused_for_long(void)
{
    g_assert_cmpfloat(run((Program){ 640, 64, 30 * NS_PER_MS, .effort = 1 }).paused_share, <, 0.2);
}

static void test_a_server_is_paused_for_under_one_percent_of_the_time(void)
{
    Program server = { 10, 1, 3 * NS_PER_MS / 2, .novel = true, .max_pause_ns = 2 * NS_PER_MS };
    Taken taken = run(server);

    g_assert_cmpfloat(taken.paused_share, <, 0.0075);
    g_assert_cmpuint(taken.all, >=, 30);
    g_assert_cmpuint(taken.in_second_half, >=, taken.all / 3);
    server.max_pause_ns *= 10;
    g_assert_cmpuint(run(server).all, >, 5 * taken.all);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schedule/any-length", test_a_run_of_any_length_gets_enough_windows_all_along);
    g_test_add_func("/schedule/shorter", test_windows_are_shorter_after_a_few_whole_ones);
    g_test_add_func("/schedule/more", test_short_windows_and_new_code_bring_more);
    g_test_add_func("/schedule/familiar", test_familiar_code_gets_fewer_once_there_are_enough);
    g_test_add_func("/schedule/slow", test_slow_windows_are_fewer_but_still_all_along);
    g_test_add_func("/schedule/threads", test_many_threads_are_not_paused_for_long);
    g_test_add_func("/schedule/server", test_a_server_is_paused_for_under_one_percent_of_the_time);
    return g_test_run();
}
