#include "perf/queue.h"

#include <glib.h>

static void append_to_string(void *context, const void *record, size_t size)
{
    g_string_append_len(context, record, (gssize)size);
}

static void test_a_record_waits_until_it_cannot_be_overtaken(void)
{
    g_autoptr(GString) released = g_string_new(NULL);
    PerfQueue *queue = perf_queue_new(append_to_string, released);

    perf_queue_push(queue, 30, "c", 1);
    perf_queue_push(queue, 10, "a", 1);
    perf_queue_end_round(queue);
    g_assert_cmpstr(released->str, ==, "");

    perf_queue_push(queue, 50, "e", 1);
    perf_queue_push(queue, 20, "b", 1);
    perf_queue_end_round(queue);
    g_assert_cmpstr(released->str, ==, "abc");

    perf_queue_push(queue, 50, "f", 1);
    perf_queue_push(queue, 40, "d", 1);
    perf_queue_flush(queue);
    g_assert_cmpstr(released->str, ==, "abcdef");
    perf_queue_free(queue);
}

static void expect_next_number(void *context, const void *record, G_GNUC_UNUSED size_t size)
{
    uint32_t *expected = context, number;

    memcpy(&number, record, sizeof number);
    g_assert_cmpuint(number, ==, *expected);
    ++*expected;
}

static void test_without_rounds_the_queue_stays_bounded(void)
{
    uint32_t record[8192] = { 0 }, released = 0;
    const uint32_t capacity = PERF_QUEUE_MAX_BYTES / sizeof record;
    PerfQueue *queue = perf_queue_new(expect_next_number, &released);

    for (uint32_t pushed = 0; pushed < 2 * capacity; pushed++) {
        record[0] = pushed ^ 7;
        perf_queue_push(queue, record[0], record, sizeof record);
        g_assert_cmpuint(pushed - released, <=, capacity);
    }
    perf_queue_flush(queue);
    g_assert_cmpuint(released, ==, 2 * capacity);
    perf_queue_free(queue);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/perf-queue/rounds", test_a_record_waits_until_it_cannot_be_overtaken);
    g_test_add_func("/perf-queue/bounded", test_without_rounds_the_queue_stays_bounded);
    return g_test_run();
}
