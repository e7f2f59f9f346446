#include "perf/ring.h"

#define USER PERF_RECORD_MISC_USER
#define EXACT PERF_RECORD_MISC_EXACT_IP
#define CYCLES ((struct perf_event_attr){ .type = PERF_TYPE_HARDWARE })
#define MAIN_THREAD RING_TASK(RING_PID, RING_PID)

static void push_sample(Ring *ring, uint64_t task, uint64_t time_ns)
{
    RING_PUSH(ring, PERF_RECORD_SAMPLE, USER, 1, 0x1010, task, time_ns, 1);
}

static void test_each_sample_says_whether_it_is_exact(void)
{
    g_auto(Ring) ring = ring_start((struct perf_event_attr){ .precise_ip = 2 });

    ring_add_event(&ring, (struct perf_event_attr){ .config = PERF_COUNT_HW_CACHE_MISSES });
    RING_PUSH(&ring, PERF_RECORD_SAMPLE, USER | EXACT, 1, 0x1010, MAIN_THREAD, 10, 500);
    RING_PUSH(&ring, PERF_RECORD_SAMPLE, USER, 1, 0x1010, MAIN_THREAD, 11, 300);
    RING_PUSH(&ring, PERF_RECORD_SAMPLE, USER | EXACT, 1, 0x1010, MAIN_THREAD, 12, 200);
    RING_PUSH(&ring, PERF_RECORD_SAMPLE, USER | EXACT, 2, 0x1020, MAIN_THREAD, 13, 7);

    g_assert_cmpstr(ring_tallies(&ring), ==,
                    "cycles /app 1010 exact x700\n"
                    "cycles /app 1010 skidded x300\n"
                    "cache-misses /app 1020 exact x7\n");
    g_assert_cmpint(profile_event(ring.profile, 0)->kind, ==, EVENT_TIME);
    g_assert_cmpint(profile_event(ring.profile, 1)->kind, ==, EVENT_CACHE_MISS);
    g_assert_cmpuint(ring.profile->warnings->len, ==, 0);
}

static void test_exact_cycles_on_amd_get_a_warning(void)
{
    g_auto(Ring) ring = ring_start(CYCLES);

    ring.profile->run.cpu_name = "AMD EPYC 7763 64-Core Processor";
    RING_SAMPLE(&ring, USER | EXACT, 0x1010, 0);
    perf_feed_finish(ring.feed);
    g_assert_true(ring_warned_of(&ring, "IBS"));
}

static void test_a_mapping_from_another_cpu_comes_in_time(void)
{
    g_auto(Ring) ring = ring_start(CYCLES);

    push_sample(&ring, MAIN_THREAD, 10);
    push_sample(&ring, MAIN_THREAD, 30);
    perf_feed_end_round(ring.feed);
    ring_map(&ring, RING_PID, "/plugin", 20);
    perf_feed_end_round(ring.feed);

    g_assert_cmpstr(ring_tallies(&ring), ==,
                    "cycles /app 1010 skidded x1\ncycles /plugin 1010 skidded x1\n");
}

static void test_fork_keeps_mappings_and_exec_drops_them(void)
{
    g_auto(Ring) ring = ring_start(CYCLES);
    const uint64_t child = RING_TASK(101, 101), child_and_parent = RING_TASK(101, RING_PID);

    RING_NOTE(&ring, PERF_RECORD_FORK, 0, 5, child_and_parent, child_and_parent, 5);
    push_sample(&ring, child, 10);
    RING_NOTE(&ring, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 20, child, ring_text("other"));
    push_sample(&ring, child, 30);
    ring_map(&ring, 101, "/other", 40);
    push_sample(&ring, child, 50);

    g_assert_cmpstr(ring_tallies(&ring), ==,
                    "cycles /app 1010 skidded x1\n"
                    "cycles nowhere skidded x1\n"
                    "cycles /other 1010 skidded x1\n");
    g_assert_cmpuint(ring.profile->threads->len, ==, 1);
    g_assert_cmpstr(profile_thread(ring.profile, 0)->name, ==, "other");
}

static void test_a_thread_inherits_its_name_and_outlives_the_first(void)
{
    g_auto(Ring) ring = ring_start(CYCLES);

    RING_NOTE(&ring, PERF_RECORD_COMM, 0, 2, MAIN_THREAD, ring_text("app"));
    RING_NOTE(&ring, PERF_RECORD_FORK, 0, 5, MAIN_THREAD, RING_TASK(101, RING_PID), 5);
    RING_NOTE(&ring, PERF_RECORD_EXIT, 0, 6, MAIN_THREAD, MAIN_THREAD, 6);
    push_sample(&ring, RING_TASK(RING_PID, 101), 10);

    g_assert_cmpstr(ring_tallies(&ring), ==, "cycles /app 1010 skidded x1\n");
    g_assert_cmpint(profile_thread(ring.profile, 0)->tid, ==, 101);
    g_assert_cmpstr(profile_thread(ring.profile, 0)->name, ==, "app");
}

static void test_a_thread_that_is_already_there_is_reused(void)
{
    g_auto(Ring) ring = ring_start(CYCLES);

    profile_add_thread(ring.profile, (Thread){ RING_PID, RING_PID, "traced" });
    push_sample(&ring, MAIN_THREAD, 10);
    perf_feed_finish(ring.feed);

    g_assert_cmpuint(ring.profile->threads->len, ==, 1);
    g_assert_cmpstr(profile_thread(ring.profile, 0)->name, ==, "traced");
}

static void test_group_members_get_what_they_counted_since_the_last_sample(void)
{
    g_auto(Ring) ring = ring_start((struct perf_event_attr){
        .sample_type = PERF_SAMPLE_READ,
        .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED });

    ring_add_event(&ring, (struct perf_event_attr){ .config = PERF_COUNT_HW_BRANCH_MISSES });
    RING_SAMPLE(&ring, USER, 0x1010, 2, 999, 1000, 1, 40, 2);
    RING_SAMPLE(&ring, USER, 0x1020, 2, 999, 2500, 1, 40, 2);
    RING_SAMPLE(&ring, USER, 0x1030, 2, 999, 3000, 1, 43, 2);

    g_assert_cmpstr(ring_tallies(&ring), ==,
                    "cycles /app 1010 skidded x1000\nbranch-misses /app 1010 skidded x40\n"
                    "cycles /app 1020 skidded x1500\n"
                    "cycles /app 1030 skidded x500\nbranch-misses /app 1030 skidded x3\n");
}

static bool keep_after_20_ns(G_GNUC_UNUSED void *context, G_GNUC_UNUSED Sample sample,
                             uint64_t time_ns, G_GNUC_UNUSED uint64_t period)
{
    return time_ns > 20;
}

static void test_the_hook_can_leave_samples_out(void)
{
    g_auto(Ring) ring = ring_start(CYCLES);

    perf_feed_set_hook(ring.feed, keep_after_20_ns, NULL);
    for (uint64_t time_ns = 10; time_ns <= 50; time_ns += 10)
        push_sample(&ring, MAIN_THREAD, time_ns);
    g_assert_cmpstr(ring_tallies(&ring), ==, "cycles /app 1010 skidded x3\n");
}

static void test_losses_throttling_and_damage_are_reported(void)
{
    g_auto(Ring) ring = ring_start(CYCLES);

    RING_NOTE(&ring, PERF_RECORD_LOST, 0, 10, 1, 1200);
    RING_NOTE(&ring, PERF_RECORD_LOST, 0, 20, 1, 34);
    RING_NOTE(&ring, PERF_RECORD_LOST_SAMPLES, 0, 0, 1234);
    RING_NOTE(&ring, PERF_RECORD_THROTTLE, 0, 30, 30, 1, 1);
    RING_PUSH(&ring, PERF_RECORD_SAMPLE, USER, 1, 0x1010);

    g_assert_cmpstr(ring_tallies(&ring), ==, "");
    g_assert_cmpuint(ring.profile->run.lost_samples, ==, 1234);
    g_assert_true(ring_warned_of(&ring, "1,234"));
    g_assert_true(ring_warned_of(&ring, "throttled"));
    g_assert_true(ring_warned_of(&ring, "Damaged"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-feed/exact", test_each_sample_says_whether_it_is_exact);
    g_test_add_func("/perf-feed/ibs", test_exact_cycles_on_amd_get_a_warning);
    g_test_add_func("/perf-feed/order", test_a_mapping_from_another_cpu_comes_in_time);
    g_test_add_func("/perf-feed/fork-exec", test_fork_keeps_mappings_and_exec_drops_them);
    g_test_add_func("/perf-feed/threads", test_a_thread_inherits_its_name_and_outlives_the_first);
    g_test_add_func("/perf-feed/known-thread", test_a_thread_that_is_already_there_is_reused);
    g_test_add_func("/perf-feed/group",
                    test_group_members_get_what_they_counted_since_the_last_sample);
    g_test_add_func("/perf-feed/hook", test_the_hook_can_leave_samples_out);
    g_test_add_func("/perf-feed/losses", test_losses_throttling_and_damage_are_reported);
    return g_test_run();
}
