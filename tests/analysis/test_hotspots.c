// Hotspots and call trees, from made-up code whose samples are all exact.
#include "analysis/analyse.h"
#include "profile/trace.h"
#include "report/call_tree.h"
#include "report/hotspot.h"
#include "support/code.h"

#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"
#define assert_share(share, expected) g_assert_cmpfloat_with_epsilon(share, expected, 1e-9)

static Profile *new_profile(void)
{
    Profile *profile = profile_new(ORIGIN_RECORDING);

    profile_add_event(profile, "cpu-clock", EVENT_TIME);
    return profile;
}

// Returns the function's first site.
static SiteId add_code(Profile *profile, const char *binary, const char *name, const char *hex)
{
    SiteId first = code_add(profile, hex);
    const Site *site = profile_site(profile, first);
    ObjectId object = 0;

    profile_object(profile, site->object)->path = profile_intern(profile, binary);
    while (!g_str_equal(profile_object(profile, object)->path, binary))
        object++;
    profile_function(profile, site->function)->object = object;
    profile_function(profile, site->function)->name = profile_intern(profile, name);
    for (SiteId each = first; each < profile->sites->len; each++)
        profile_site(profile, each)->object = object;
    return first;
}

static SiteId add_function(Profile *profile, const char *binary, const char *name)
{
    return add_code(profile, binary, name, "48f7f1 48f7f3 48f7f6"); // three divides
}

// Adds a level to the site's source, inlined into the level that it had.
static void add_line(Profile *profile, SiteId site, const char *function, const char *path,
                     uint32_t line)
{
    FileId file = 0;

    while (file < profile->files->len && !g_str_equal(profile_file(profile, file)->path, path))
        file++;
    if (file == profile->files->len)
        profile_add_file(profile, (SourceFile){ path, NULL, SOURCE_MISSING });
    profile_site(profile, site)->frame = profile_add_frame(
        profile, (Frame){ function, file, line, profile_site(profile, site)->frame });
}

// `path` has the calls from the outermost on, then the sampled site, then NO_ID.
static void add_samples(Profile *profile, uint64_t count, const SiteId *path)
{
    StackId stack = NO_ID;

    for (; path[1] != NO_ID; path++)
        stack = profile_add_stack(profile, (Stack){ *path, stack });
    profile_add_samples(profile, (Sample){ 0, NO_ID, *path, stack, SAMPLE_EXACT }, count,
                        (double)count);
}
#define SAMPLE(profile, count, ...) add_samples(profile, count, (SiteId[]){ __VA_ARGS__, NO_ID })

static Report *report_with(const Profile *profile, OwnOverrides own)
{
    Report *report = analyse_profile(profile, &(ReportOptions){ .own = own }, NULL);
    double share = report->unattributed_share;

    for (guint i = 0; i < report->hotspots->len; i++)
        share += ((Hotspot *)report->hotspots->pdata[i])->share;
    assert_share(share, 1);
    return report;
}

static Report *report_of(const Profile *profile)
{
    return report_with(profile, (OwnOverrides){ 0 });
}

static const Hotspot *expect_line(const Report *report, guint index, uint32_t line, double share)
{
    const Hotspot *hotspot = report->hotspots->pdata[index];

    g_assert_cmpint(hotspot->kind, ==, HOTSPOT_LINE);
    g_assert_cmpuint(code_level_line(report->profile, hotspot->level)->line, ==, line);
    assert_share(hotspot->share, share);
    return hotspot;
}

static const char *function_of(const Report *report, guint index)
{
    return code_level_function(report->profile, ((Hotspot *)report->hotspots->pdata[index])->level);
}

static void test_a_library_finding_is_divided_among_the_lines_that_call_it(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId own = add_function(profile, "/app", "main");
    SiteId entry = add_function(profile, LIBC, "malloc");
    SiteId inner = add_function(profile, LIBC, "_int_malloc");

    add_line(profile, own, "main", "/src/app.c", 10);
    add_line(profile, own + 1, "main", "/src/app.c", 20);
    add_line(profile, inner, "_int_malloc", "./malloc/malloc.c", 4000);
    SAMPLE(profile, 250, own, entry, inner);
    SAMPLE(profile, 750, own + 1, entry, inner);

    g_autoptr(Report) report = report_of(profile);
    const Hotspot *first = expect_line(report, 0, 20, 0.75);
    g_assert_cmpuint(hotspot_part(expect_line(report, 1, 10, 0.25), 0)->finding, ==, 0);
    g_assert_cmpuint(hotspot_part(first, 0)->culprit, ==, inner);
    g_assert_cmpstr(g_array_index(first->workers, FunctionShare, 0).name, ==, "malloc");
}

// Line 10 is the larger, and calls the library too, but seldom. Some samples have no caller.
static void test_a_saving_in_a_library_goes_to_the_line_that_it_costs_most(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId own = add_function(profile, "/app", "main");
    SiteId library = add_function(profile, LIBC, "memcmp");

    add_line(profile, own, "main", "/src/app.c", 10);
    add_line(profile, own + 1, "main", "/src/app.c", 20);
    SAMPLE(profile, 650, own);
    SAMPLE(profile, 40, own, library);
    SAMPLE(profile, 10, library);
    SAMPLE(profile, 300, own + 1, library);
    profile_add_experiment(profile, (Experiment){ library, .remedy = REMEDY_LOOP_PREFETCHED,
                                                  .low = 0.1, .high = 0.2 });

    g_autoptr(Report) report = report_of(profile);
    g_assert_null(expect_line(report, 0, 10, 0.69)->saving);
    g_assert_nonnull(expect_line(report, 1, 20, 0.3)->saving);
}

// Its time is spread over eight different instructions, of which the divide was tested.
static void test_a_tested_hotspot_with_no_culprit_says_where_the_result_is(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId own = add_code(profile, "/app", "main",
                          "48f7f1 4801d8 4829d9 4831da 4809de 4821df 48f7d3 48f7dd");

    for (SiteId i = 0; i < 8; i++)
        SAMPLE(profile, 300 - i, own + i);
    profile_add_experiment(profile,
                           (Experiment){ own, .remedy = REMEDY_CHEAP, .low = 0.1, .high = 0.12 });

    g_autoptr(Report) report = report_of(profile);
    const Hotspot *hotspot = report->hotspots->pdata[0];
    g_assert_null(hotspot->saving);
    g_assert_nonnull(strstr(hotspot->verdict, "see --findings"));
}

static void test_a_finding_lists_each_calling_line_once(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId own = add_function(profile, "/app", "main");
    SiteId template = add_function(profile, "/app", "sort");

    for (SiteId call = 0; call < 3; call++) {
        add_line(profile, own + call, "main", "/src/app.c", call ? 20 : 10);
        SAMPLE(profile, call ? 300 : 400, own + call, template);
    }
    add_line(profile, template, "sort", "/usr/include/c++/12/bits/stl_algo.h", 9);

    g_autoptr(Report) report = report_of(profile);
    const GArray *callers = ((Finding *)report->findings->pdata[0])->callers;
    g_assert_cmpuint(callers->len, ==, 2);
    assert_share(g_array_index(callers, SiteShare, 0).share, 0.6);
    g_assert_cmpuint(g_array_index(callers, SiteShare, 1).site, ==, own);
}

// Adds a window in which the thread makes each of the calls `rounds` times, and each call locks the
// word at its address.
static void add_locking_window(Profile *profile, ThreadId thread, SiteId calls, SiteId locking,
                               const uint64_t addresses[3], uint32_t rounds)
{
    g_autoptr(Trace) trace = trace_new();

    for (uint32_t i = 0; i < 3 * rounds; i++) {
        const Step steps[] = { { calls + i % 3, 1, STEP_TAKEN },
                               { locking, 1, 0 },
                               { locking + 1, 1, STEP_TAKEN } };
        const Access accesses[] = { { 0x7000 + 0x10000 * thread, 8, ACCESS_STORE },
                                    { addresses[i % 3], 4, ACCESS_LOAD | ACCESS_STORE },
                                    { 0x7000 + 0x10000 * thread, 8, ACCESS_LOAD } };

        g_array_append_vals(trace->steps, steps, 3);
        g_array_append_vals(trace->accesses, accesses, 3);
    }
    profile_add_window(profile, (Window){ thread, .stack = NO_ID, .span_ns = 1000000,
                                          .step_count = trace->steps->len, .syscall = -1,
                                          .trace = trace_pack(trace) });
}

// Two threads take turns. Line 10 takes a lock of the thread's own, and lines 11 and 12 a shared
// one.
static Profile *locking_profile(uint32_t rounds)
{
    Profile *profile = new_profile();
    SiteId calls = add_code(profile, "/app", "work", "ffd0 ffd0 ffd0");
    SiteId locking = add_code(profile, LIBC, "pthread_mutex_lock", "f0ff07 c3");

    for (SiteId i = 0; i < 3; i++) {
        add_line(profile, calls + i, "work", "/src/app.c", 10 + i);
        SAMPLE(profile, i ? 300 : 400, calls + i, locking);
    }
    for (int32_t id = 1; id <= 2; id++)
        profile_add_thread(profile, (Thread){ 1, id, NULL });
    for (ThreadId turn = 0; turn < 4; turn++)
        add_locking_window(profile, turn % 2, calls, locking,
                           (uint64_t[]){ 0x9000 + 0x100 * (turn % 2), 0x5000, 0x5000 }, rounds);
    profile_add_region(profile, (Region){ 0, 0x5000, 0x5028, REGION_VARIABLE, "big_lock", false });
    return profile;
}

static void test_the_lines_that_use_one_shared_lock_are_one_hotspot(void)
{
    g_autoptr(Profile) profile = locking_profile(100);
    g_autoptr(Report) report = report_of(profile);
    const Hotspot *shared = expect_line(report, 0, 11, 0.6);

    g_assert_cmpint(shared->pattern, ==, PATTERN_LOCK_CONTENTION);
    g_assert_cmpstr(shared->lock_variable, ==, "big_lock");
    g_assert_cmpuint(shared->lock_lines->len, ==, 2);
    g_assert_cmpuint(expect_line(report, 1, 10, 0.4)->lock_lines->len, ==, 0);
}

static void test_a_shared_lock_that_is_seldom_taken_is_not_called_contended(void)
{
    g_autoptr(Profile) profile = locking_profile(1);
    g_autoptr(Report) report = report_of(profile);
    const Hotspot *shared = expect_line(report, 0, 11, 0.6);

    g_assert_cmpint(shared->pattern, ==, PATTERN_NONE);
    g_assert_cmpuint(shared->lock_lines->len, ==, 2);
}

static void test_inlined_library_code_goes_to_the_innermost_own_line(void)
{
    const char *const libraries[] = { "/usr/include/c++/12/bits/hashtable.h",
                                      "/rustc/0123/library/core/src/hash/sip.rs",
                                      "/home/a/.cargo/registry/src/x/ahash-0.8/src/lib.rs",
                                      "/home/a/go/pkg/mod/example.org/m@v1.0.0/m.go" };

    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++) {
        g_autoptr(Profile) profile = new_profile();
        SiteId site = add_function(profile, "/app", "main");

        add_line(profile, site, "main", "/src/app.c", 10);
        add_line(profile, site, "for_each", libraries[i], 99);
        add_line(profile, site, "score", "/src/app.c", 5);
        add_line(profile, site, "hash", libraries[i], 77);
        SAMPLE(profile, 1000, site);

        g_autoptr(Report) report = report_of(profile);
        const Hotspot *hotspot = expect_line(report, 0, 5, 1);
        g_assert_cmpstr(g_array_index(hotspot->callees, FunctionShare, 0).name, ==, "hash");
        g_assert_cmpstr(g_array_index(hotspot->callers, FunctionShare, 0).name, ==, "main");
    }
}

static void test_consecutive_equal_lines_are_one_hotspot(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId site = add_function(profile, "/app", "main");
    const char *const texts[] = { "x /= y;", "x /= y;", "x /= z;" };
    const uint64_t counts[] = { 250, 350, 400 };

    for (uint32_t i = 0; i < 3; i++) {
        add_line(profile, site + i, "main", "/src/app.c", 10 + i);
        profile_add_source_line(profile, (SourceLine){ 0, 10 + i, texts[i] });
        SAMPLE(profile, counts[i], site + i);
    }

    g_autoptr(Report) report = report_of(profile);
    expect_line(report, 0, 11, 0.6);
    expect_line(report, 1, 12, 0.4);
}

static void test_the_user_can_say_what_is_own_code(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId own = add_function(profile, "/app", "main");
    SiteId wrapper = add_function(profile, "/app", "xmalloc");
    SiteId library = add_function(profile, LIBC, "malloc");

    add_line(profile, own, "main", "/src/app.c", 10);
    add_line(profile, wrapper, "xmalloc", "/src/util/alloc.c", 20);
    add_line(profile, library, "malloc", "./malloc/malloc.c", 30);
    SAMPLE(profile, 1000, own, wrapper, library);

    g_autoptr(Report) usual = report_of(profile);
    g_autoptr(Report) less = report_with(profile, (OwnOverrides){ NULL, (char *[]){ "util/", 0 } });
    g_autoptr(Report) more = report_with(profile, (OwnOverrides){ .own = (char *[]){ "libc", 0 } });
    expect_line(usual, 0, 20, 1);
    expect_line(less, 0, 10, 1);
    expect_line(more, 0, 30, 1);
}

static void test_without_lines_a_hotspot_is_an_own_function(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId own = add_function(profile, "/app", "count_cells(Table const&)");
    SiteId template = add_function(profile, "/app", "void std::sort<int*>(int*, int*)");

    SAMPLE(profile, 500, own);
    SAMPLE(profile, 500, own + 1, template);

    g_autoptr(Report) report = report_of(profile);
    g_assert_cmpuint(report->hotspots->len, ==, 1);
    g_assert_cmpint(((Hotspot *)report->hotspots->pdata[0])->kind, ==, HOTSPOT_FUNCTION);
    g_assert_cmpstr(function_of(report, 0), ==, "count_cells(Table const&)");
}

static void test_an_installed_program_owns_its_libraries_but_not_libc(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId shell = add_function(profile, "/usr/bin/sqlite3", "main");
    SiteId engine = add_function(profile, "/usr/lib/libsqlite3.so.0", "sqlite3_step");

    SAMPLE(profile, 1000, shell, engine, add_function(profile, LIBC, "memcpy"));

    g_autoptr(Report) report = report_of(profile);
    g_assert_cmpstr(function_of(report, 0), ==, "sqlite3_step");
}

static void test_a_collector_is_one_hotspot_unless_own_code_calls_it(void)
{
    g_autoptr(Profile) profile = new_profile();
    SiteId own = add_function(profile, "/app", "main.main");
    SiteId worker = add_function(profile, "/app", "runtime.gcBgMarkWorker");
    SiteId helper = add_function(profile, "/app", "math/bits.OnesCount");

    add_line(profile, own, "main.main", "/src/main.go", 10);
    add_line(profile, worker, "runtime.gcBgMarkWorker", "/opt/go/src/runtime/mgc.go", 1);
    add_line(profile, helper, "math/bits.OnesCount", "/opt/go/src/math/bits/bits.go", 2);
    SAMPLE(profile, 400, worker);
    SAMPLE(profile, 400, worker, helper);
    SAMPLE(profile, 200, own, worker, helper);

    g_autoptr(Report) report = report_of(profile);
    const Hotspot *first = report->hotspots->pdata[0];
    g_assert_cmpint(first->activity, ==, ACTIVITY_GARBAGE_COLLECTION);
    assert_share(first->share, 0.8);
    expect_line(report, 1, 10, 0.2);
}

// main calls walk, which calls itself and leaf; main also calls leaf.
static Profile *recursive_profile(void)
{
    Profile *profile = new_profile();
    SiteId top = add_function(profile, "/app", "main");
    SiteId walk = add_function(profile, "/app", "walk");
    SiteId leaf = add_function(profile, "/app", "leaf");

    SAMPLE(profile, 100, top, leaf);
    SAMPLE(profile, 200, top + 1, walk);
    SAMPLE(profile, 300, top + 1, walk, walk);
    SAMPLE(profile, 400, top + 2, walk, walk, leaf);
    return profile;
}

static const CallNode *expect_child(const Profile *profile, const CallNode *parent, guint index,
                                    const char *name, double total, double self)
{
    const CallNode *node = call_node_child(parent, index);

    g_assert_cmpstr(code_level_function(profile, node->level), ==, name);
    assert_share(node->total.share, total);
    assert_share(node->total.causes[CAUSE_DIVIDE], total);
    assert_share(node->self.share, self);
    return node;
}

static void test_a_top_down_tree_joins_the_calls_to_one_function(void)
{
    g_autoptr(Profile) profile = recursive_profile();
    g_autoptr(Report) report = report_of(profile);
    g_autoptr(CallTree) tree = call_tree_new(report);
    const CallNode *top = expect_child(profile, tree->root, 0, "main", 1, 0);
    const CallNode *walk = expect_child(profile, top, 0, "walk", 0.9, 0.2);

    expect_child(profile, top, 1, "leaf", 0.1, 0.1);
    expect_child(profile, expect_child(profile, walk, 0, "walk", 0.7, 0.3), 0, "leaf", 0.4, 0.4);
}

static void test_a_bottom_up_tree_counts_recursion_once(void)
{
    g_autoptr(Profile) profile = recursive_profile();
    g_autoptr(Report) report = report_of(profile);
    g_autoptr(CallTree) top_down = call_tree_new(report);
    g_autoptr(CallTree) tree = call_tree_invert(top_down, 0, 10);
    const CallNode *leaf = expect_child(profile, tree->root, 2, "leaf", 0.5, 0.5);

    expect_child(profile, tree->root, 1, "walk", 0.9, 0.5);
    expect_child(profile, leaf, 0, "walk", 0.4, 0.4);
    expect_child(profile, leaf, 1, "main", 0.1, 0.1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/hotspots/library",
                    test_a_library_finding_is_divided_among_the_lines_that_call_it);
    g_test_add_func("/hotspots/inlined", test_inlined_library_code_goes_to_the_innermost_own_line);
    g_test_add_func("/hotspots/overrides", test_the_user_can_say_what_is_own_code);
    g_test_add_func("/hotspots/functions", test_without_lines_a_hotspot_is_an_own_function);
    g_test_add_func("/hotspots/installed",
                    test_an_installed_program_owns_its_libraries_but_not_libc);
    g_test_add_func("/hotspots/collector",
                    test_a_collector_is_one_hotspot_unless_own_code_calls_it);
    g_test_add_func("/hotspots/top-down", test_a_top_down_tree_joins_the_calls_to_one_function);
    g_test_add_func("/hotspots/bottom-up", test_a_bottom_up_tree_counts_recursion_once);
    g_test_add_func("/hotspots/callers", test_a_finding_lists_each_calling_line_once);
    g_test_add_func("/hotspots/lock", test_the_lines_that_use_one_shared_lock_are_one_hotspot);
    g_test_add_func("/hotspots/free-lock",
                    test_a_shared_lock_that_is_seldom_taken_is_not_called_contended);
    g_test_add_func("/hotspots/equal-lines", test_consecutive_equal_lines_are_one_hotspot);
    g_test_add_func("/hotspots/library-saving",
                    test_a_saving_in_a_library_goes_to_the_line_that_it_costs_most);
    g_test_add_func("/hotspots/no-culprit",
                    test_a_tested_hotspot_with_no_culprit_says_where_the_result_is);
    return g_test_run();
}
