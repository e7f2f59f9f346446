#include "base/clock.h"
#include "prove/replay/snapshot_store.h"
#include "prove/timing/crossover.h"
#include "prove/timing/reading.h"
#include "sandbox/subject.h"

static void test_crossover_cancels_slice_lengths_and_machine_speed(void)
{
    const double lengths[] = { 900, 900, 50, 50 };
    Crossover crossover = { .slice_count = G_N_ELEMENTS(lengths), .round_count = 4 };

    for (size_t round = 0; round < crossover.round_count; round++) {
        for (size_t slice = 0; slice < crossover.slice_count; slice++) {
            // The second replay of each round is much the slower.
            crossover.ns[round][slice][0] = lengths[slice] * (slice % 2 ? 1.7 : 1);
            crossover.ns[round][slice][1] = 0.8 * lengths[slice] * (slice % 2 ? 1 : 1.7);
        }
    }
    crossover.ns[2][1][1] *= 40; // an interruption
    CrossoverResult result = crossover_judge(&crossover);

    g_assert_cmpfloat_with_epsilon(result.gain, 0.2, 1e-9);
    g_assert_cmpfloat_with_epsilon(result.error, 0, 1e-9);
}

static void test_a_short_slice_counts_for_little(void)
{
    Crossover crossover = { .slice_count = 2, .round_count = 3 };

    for (size_t round = 0; round < crossover.round_count; round++)
        memcpy(crossover.ns[round], (double[2][2]){ { 98, 98 }, { 2, 1 } }, sizeof(double[2][2]));
    g_assert_cmpfloat_with_epsilon(crossover_judge(&crossover).gain, 0.01, 1e-9);
}

static Saving saving_of(const Reading *readings, guint count, double run_scope)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Reading));

    return reading_extrapolate(g_array_append_vals(all, readings, count), run_scope, 0);
}

static void test_a_gain_is_scaled_by_the_share_of_its_scope(void)
{
    const Reading readings[] = { { .gain = 0.8, .cold_gain = 0.8, .scope = 1 },
                                 { .gain = 0.4, .cold_gain = 0.4, .scope = 0.5 } };
    Saving saving = saving_of(readings, 2, 0.25);

    g_assert_cmpfloat_with_epsilon(saving.low, 0.2, 0.002);
    g_assert_cmpfloat_with_epsilon(saving.high, 0.2, 0.002);
}

static void test_no_more_than_a_scope_is_saved(void)
{
    Saving saving = saving_of(&(Reading){ .gain = 0.5, .cold_gain = 0.5, .scope = 0.125 }, 1, 0.01);

    g_assert_cmpfloat_with_epsilon(saving.low, 0.01, 0.001);
    g_assert_cmpfloat_with_epsilon(saving.high, 0.01, 0.001);
}

// Eviction turns 10 units of 100 into 35 of 125, and the variant removes all but 5 either way.
static void test_misses_that_eviction_adds_count_as_time_in_the_scope(void)
{
    Saving saving = saving_of(&(Reading){ .gain = 0.05, .cold_gain = 0.24, .scope = 0.1 }, 1, 0.1);

    g_assert_cmpfloat_with_epsilon(saving.low, 0.1 * 5 / 10, 0.005);
    g_assert_cmpfloat_with_epsilon(saving.high, 0.1 * 30 / 35, 0.005);
}

static void test_a_range_spans_disagreeing_snapshots_and_both_cache_states(void)
{
    const Reading scattered[] = { { .gain = 0.2, .cold_gain = 0.2, .scope = 1 },
                                  { .gain = 0.4, .cold_gain = 0.4, .scope = 1 } };
    Saving both = saving_of(scattered, 2, 1);
    Saving caches = saving_of(&(Reading){ .gain = -0.1, .cold_gain = 0.3, .scope = 1 }, 1, 1);

    g_assert_true(both.low < 0.2 && both.high > 0.4);
    g_assert_true(caches.low == 0 && caches.high > 0.3);
}

static void test_eviction_never_lowers_a_saving(void)
{
    Saving saving = saving_of(&(Reading){ .gain = 0.45, .cold_gain = 0.3, .scope = 1 }, 1, 1);

    g_assert_cmpfloat_with_epsilon(saving.low, 0.45, 0.005);
    g_assert_cmpfloat_with_epsilon(saving.high, 0.45, 0.005);
}

static void test_what_the_patch_may_hide_raises_the_upper_end(void)
{
    Saving saving = saving_of(
        &(Reading){ .gain = 0.4, .cold_gain = 0.4, .hidden_gain = 0.2, .scope = 1 }, 1, 0.5);

    g_assert_cmpfloat_with_epsilon(saving.low, 0.2, 0.005);
    g_assert_cmpfloat_with_epsilon(saving.high, 0.3, 0.005);
}

static void test_the_overlap_of_a_replays_halves_shows_where_its_lines_were(void)
{
    const struct {
        ReplayLines lines;
        CacheState expected;
    } cases[] = {
        { { 60000, 60000, 55000 }, CACHE_WARM }, // many lookups in 4 MiB
        { { 2000, 2000, 61 }, CACHE_UNKNOWN },   // a few, between which anything may happen
        { { 50000, 50000, 1200 }, CACHE_COLD },  // lookups in 128 MiB
        { { 50000, 50000, 0 }, CACHE_UNKNOWN },  // a sweep
        { { 50000, 50000, 3 }, CACHE_UNKNOWN },  // and one that has some hot lines too
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(reading_cache_state(cases[i].lines, 32 << 20, 130 << 20), ==,
                        cases[i].expected);
}

static Reading reading_of_stretch(StretchTiming timing, double scope)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof timing);

    return reading_of_stretches(g_array_append_val(all, timing), scope);
}

// The program takes 100 and its linear trace 40; the patch adds 10 to each.
static void test_a_patch_is_no_part_of_the_time_that_a_linear_trace_saves(void)
{
    Reading reading = reading_of_stretch((StretchTiming){ 110, 50, 40, 40, 0, 0 }, 1);

    g_assert_cmpfloat_with_epsilon(reading.gain, 0.6, 1e-9);
    g_assert_cmpfloat_with_epsilon(reading.scope, 1, 1e-9);
}

// The program takes 100. Its linear trace takes 30, and has been spared up to 10.
static void test_predicted_code_may_be_slower_than_its_linear_trace(void)
{
    Reading reading = reading_of_stretch((StretchTiming){ 100, 30, 30, 30, 0, 10 }, 1);

    g_assert_cmpfloat_with_epsilon(reading.gain, 0.6, 1e-9);
    g_assert_cmpfloat_with_epsilon(reading.hidden_gain, 0.1, 1e-9);
}

// The linear trace saves 60, but the scope held only 30 and still holds 10.
static void test_what_a_linear_trace_saves_outside_the_scope_is_not_counted(void)
{
    Reading reading = reading_of_stretch((StretchTiming){ 100, 40, 40, 10, 0, 0 }, 0.3);

    g_assert_cmpfloat_with_epsilon(reading.gain, 0.2, 1e-9);
    g_assert_cmpfloat_with_epsilon(reading.scope, 0.3, 1e-9);
}

// The scope holds half of the time, and a fifth of that is left in its traces. Every other trace
// has run on into slow code elsewhere, which says nothing about the scope.
static void test_a_linear_trace_limits_the_gain_only_if_it_is_steadily_slow(void)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(StretchTiming));

    for (int i = 0; i < 8; i++) {
        double time = i % 2 ? 160 : 10;

        g_array_append_vals(all, &(StretchTiming){ 100, time, time, 10, 0, 0 }, 1);
    }
    g_assert_cmpfloat_with_epsilon(reading_of_stretches(all, 0.5).gain, 0.4, 1e-9);
    g_assert_cmpfloat_with_epsilon(reading_of_stretches(all, 0.5).gain_error, 0, 1e-9);
    g_assert_cmpfloat_with_epsilon(
        reading_of_stretch((StretchTiming){ 100, 85, 85, 10, 0, 0 }, 0.5).gain, 0.15, 1e-9);
}

static Reading reading_of_pruned(StretchTiming timing, double work_part)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof timing);

    return reading_of_pruning(g_array_append_val(all, timing), 1, work_part);
}

// Pruning saves 10 of the trace's 40, and the line has half of the 60 in stalls.
static void test_a_line_saves_its_work_and_its_part_of_the_stalls(void)
{
    Reading reading = reading_of_pruned((StretchTiming){ 100, 40, 40, 40, 30, 0 }, 0.5);

    g_assert_cmpfloat_with_epsilon(reading.gain, 0.4, 1e-9);
}

static void test_a_trace_that_is_slower_than_its_loop_gives_only_a_ratio(void)
{
    Reading reading = reading_of_pruned((StretchTiming){ 100, 200, 200, 200, 150, 0 }, 0.5);

    g_assert_cmpfloat_with_epsilon(reading.gain, 0.25, 1e-9);
}

static void test_snapshots_stay_within_their_cap(void)
{
    const uint64_t cap_bytes = 1 << 20;
    g_autoptr(Subject) subject = subject_new(CODE("nop"));
    g_autoptr(SnapshotStore) snapshots = snapshot_store_new(cap_bytes, NS_PER_S);

    for (int i = 0; i < 5; i++) {
        snapshots->due_ns = 0;
        snapshot_store_offer(snapshots, &subject->state);
        g_assert_cmpuint(snapshots->budget.used_bytes, >, 0);
        g_assert_cmpuint(snapshots->budget.used_bytes, <=, cap_bytes);
        g_assert_true(((Snapshot *)snapshots->kept->pdata[0])->cut_short);
    }
}

static void test_copying_stops_at_the_pause_limit(void)
{
    g_autoptr(Subject) subject = subject_new(CODE("nop"));
    g_autoptr(SnapshotStore) snapshots = snapshot_store_new(UINT64_MAX, 0);

    snapshot_store_offer(snapshots, &subject->state);
    g_assert_cmpuint(snapshots->budget.used_bytes, ==, 0);
    g_assert_true(((Snapshot *)snapshots->kept->pdata[0])->cut_short);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/estimate/crossover-cancels-slice-lengths-and-machine-speed",
                    test_crossover_cancels_slice_lengths_and_machine_speed);
    g_test_add_func("/estimate/a-gain-is-scaled-by-the-share-of-its-scope",
                    test_a_gain_is_scaled_by_the_share_of_its_scope);
    g_test_add_func("/estimate/a-range-spans-disagreeing-snapshots-and-both-cache-states",
                    test_a_range_spans_disagreeing_snapshots_and_both_cache_states);
    g_test_add_func("/estimate/snapshots-stay-within-their-cap",
                    test_snapshots_stay_within_their_cap);
    g_test_add_func("/estimate/copying-stops-at-the-pause-limit",
                    test_copying_stops_at_the_pause_limit);
    g_test_add_func("/estimate/a-short-leg-counts-for-little",
                    test_a_short_slice_counts_for_little);
    g_test_add_func("/estimate/added-misses-count-in-the-scope",
                    test_misses_that_eviction_adds_count_as_time_in_the_scope);
    g_test_add_func("/estimate/a-patch-is-no-part-of-the-time-that-a-linear-trace-saves",
                    test_a_patch_is_no_part_of_the_time_that_a_linear_trace_saves);
    g_test_add_func("/estimate/what-a-linear-trace-saves-outside-the-scope-is-not-counted",
                    test_what_a_linear_trace_saves_outside_the_scope_is_not_counted);
    g_test_add_func("/estimate/a-line-saves-its-work-and-its-part-of-the-stalls",
                    test_a_line_saves_its_work_and_its_part_of_the_stalls);
    g_test_add_func("/estimate/no-more-than-a-scope-is-saved", test_no_more_than_a_scope_is_saved);
    g_test_add_func("/estimate/a-trace-that-is-slower-than-its-loop-gives-only-a-ratio",
                    test_a_trace_that_is_slower_than_its_loop_gives_only_a_ratio);
    g_test_add_func("/estimate/eviction-never-lowers", test_eviction_never_lowers_a_saving);
    g_test_add_func("/estimate/hidden-gain", test_what_the_patch_may_hide_raises_the_upper_end);
    g_test_add_func("/estimate/cache-state",
                    test_the_overlap_of_a_replays_halves_shows_where_its_lines_were);
    g_test_add_func("/estimate/a-linear-trace-flatters",
                    test_predicted_code_may_be_slower_than_its_linear_trace);
    g_test_add_func("/estimate/bursts",
                    test_a_linear_trace_limits_the_gain_only_if_it_is_steadily_slow);
    return g_test_run();
}
