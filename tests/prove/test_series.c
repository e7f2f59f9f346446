// What a variant's readings may and may not conclude about an instruction that holds all the time.
#include "prove/series.h"
#include "support/scene.h"

typedef struct {
    Scene *scene;
    Routines *routines;
    Loops *loops;
    Candidate *candidate;
} Suspect;

// The first instruction of a loop that ends at `last`. All the samples land just after it.
static Suspect suspect_in(const char *code, SiteId last)
{
    Suspect suspect = { .scene = scene_new(code) };

    for (int i = 0; i < 200; i++)
        scene_run(suspect.scene, 0, last, NULL);
    scene_sample(suspect.scene, 1, SAMPLE_SKIDDED, 1000);
    suspect.routines = routines_new(suspect.scene->profile);
    suspect.loops = loops_find(suspect.scene->profile, suspect.routines);
    suspect.candidate =
        candidate_new(scene_report(suspect.scene, &(ReportOptions){ 0 }), suspect.loops, 0, NULL);
    return suspect;
}

static void suspect_clear(Suspect *suspect)
{
    candidate_free(suspect->candidate);
    loops_free(suspect->loops);
    routines_free(suspect->routines);
    scene_free(suspect->scene);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Suspect, suspect_clear)

// The result of one reading with that gain, and so many snapshots that were too tight for one.
static Experiment result_of(Remedy remedy, double gain, unsigned too_tight)
{
    g_auto(Suspect) suspect = suspect_in("div rcx; add rax, rbx; jmp 0", 2);
    const Candidate *candidate = suspect.candidate;
    Series *series = series_new(candidate, &remedy);

    g_array_append_vals(series->readings, &(Reading){ gain, 0, gain, .scope = 1 }, 1);
    series->too_tight = too_tight;
    Experiment result = series_result(series);

    series_free(series);
    return result;
}

static const Remedy whole = { .kind = VARIANT_CHEAP };
static const Remedy partial = { .kind = VARIANT_CHEAP, .partial = true };
static const Remedy direct_calls = { .method = METHOD_DIRECT_CALLS,
                                     .partial = true,
                                     .real_fix = true };

static void test_only_a_whole_variant_can_acquit(void)
{
    g_assert_false(result_of(whole, 0.01, 0).problem);
    g_assert_true(result_of(partial, 0.01, 0).problem);
    g_assert_true(result_of(direct_calls, 0.01, 0).problem);
    g_assert_cmpfloat(result_of(partial, 0.01, 0).high, ==, 0);
}

static void test_a_modest_partial_gain_is_withheld_but_not_forgotten(void)
{
    Experiment modest = result_of(partial, 0.1, 0);

    g_assert_true(modest.problem);
    g_assert_cmpfloat(modest.high, >=, 0.1);
    g_assert_false(result_of(partial, 0.5, 0).problem);
    g_assert_false(result_of(direct_calls, 0.1, 0).problem);
}

static void test_a_tight_loop_outweighs_as_many_readings(void)
{
    Experiment tight = result_of(whole, 0, 1);

    g_assert_cmpint(tight.problem, ==, PROBLEM_TOO_TIGHT);
}

static bool contradicts(double trained_gain, RemedyId linear_id)
{
    g_auto(Suspect) suspect = suspect_in("div rcx; add rax, rbx; jmp 0", 2);
    const Candidate *candidate = suspect.candidate;
    Series *trained =
        series_new(candidate, &(Remedy){ REMEDY_BRANCH_PREDICTED, .method = METHOD_TRAIN });
    Series *linear =
        series_new(candidate, &(Remedy){ linear_id, .method = METHOD_LINEAR, .partial = true });

    g_array_append_vals(trained->readings, &(Reading){ trained_gain, 0, trained_gain, .scope = 1 },
                        1);
    g_array_append_vals(linear->readings, &(Reading){ 0.5, 0, 0.5, .scope = 1 }, 1);
    linear->contradicted = series_contradicts(trained, linear);
    bool withheld = series_result(linear).problem;

    g_assert_false(series_contradicts(linear, trained));
    series_free(trained);
    series_free(linear);
    return withheld;
}

static void test_a_linear_trace_may_only_improve_on_training(void)
{
    g_assert_true(contradicts(0.01, REMEDY_BRANCH_PREDICTED));
    g_assert_false(contradicts(0.35, REMEDY_BRANCH_PREDICTED));
    g_assert_false(contradicts(0.01, REMEDY_CODE_PACKED));
}

// How many readings it takes when their gains are these by turns.
static guint readings_taken(double one_gain, double other_gain)
{
    g_auto(Suspect) suspect = suspect_in("div rcx; add rax, rbx; jmp 0", 2);
    Series *series = series_new(suspect.candidate, &whole);

    ((Finding *)suspect.candidate->finding)->share = 0.2;
    while (!series_is_done(series)) {
        double gain = series->readings->len % 2 ? other_gain : one_gain;

        series_add(series, (Reading){ gain, 0, gain, .scope = 1 });
    }
    guint count = series->readings->len;

    g_assert_cmpint(series_result(series).problem, ==, PROBLEM_NONE);
    series_free(series);
    return count;
}

static void test_phases_that_differ_get_more_readings(void)
{
    g_assert_cmpuint(readings_taken(0.3, 0.3), ==, 2);
    g_assert_cmpuint(readings_taken(0.2, 0.4), ==, 4);
    g_assert_cmpuint(readings_taken(0.05, 0.5), >, 4);
}

// The hash is half of the loop's time with its data in cache, and next to none of the run's.
static void test_a_repeated_stretch_does_not_save_the_misses_of_other_code(void)
{
    g_autoptr(Scene) scene = scene_new("imul rax, rbx; mov rax, [rax]; add rdx, rax; jmp 0");

    for (int i = 0; i < 2000; i++)
        scene_run(scene, 0, 3, (uint64_t[]){ (uint64_t)g_rand_int(scene->random) * 64 });
    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    const Report *report = scene_report(scene, &(ReportOptions){ 0 });
    g_autoptr(Routines) routines = routines_new(scene->profile);
    g_autoptr(Loops) loops = loops_find(scene->profile, routines);
    Hotspot hash = { .cause = CAUSE_LATENCY };
    g_autoptr(Candidate) candidate = candidate_new(report, loops, 0, NULL);
    Candidate line = *candidate;

    g_assert_cmpfloat(remedy_own_part(&(Remedy){ .method = METHOD_PATCH }, candidate), ==, 1);
    g_assert_cmpfloat(remedy_own_part(&(Remedy){ .method = METHOD_TRAIN }, candidate), <, 0.1);
    g_assert_cmpfloat(remedy_own_part(&(Remedy){ .method = METHOD_LINEAR }, candidate), <, 0.1);
    line.group = &(Group){ .hotspot = &hash };
    line.line = candidate->around.sites;
    g_assert_cmpfloat(remedy_own_part(&(Remedy){ .method = METHOD_LINEAR }, &line), <, 0.1);
    hash.causes[CAUSE_CACHE_MISS] = 1;
    g_assert_cmpfloat(remedy_own_part(&(Remedy){ .method = METHOD_LINEAR }, &line), ==, 1);
}

// Which of three multiplies change, as a bit for each. The first two are in one loop.
static unsigned cut_multiplies(PatchExtent extent)
{
    g_auto(Suspect) suspect =
        suspect_in("imul rax, rbx; imul rax, rbx; imul rax, rbx; add rdx, rax; jmp 0", 4);
    Candidate *candidate = suspect.candidate;
    g_autoptr(Patch) patch = patch_new(VARIANT_CUT);
    unsigned changed = 0;

    candidate->loops = &(Loops){ .of_site = (LoopId[]){ 0, 0, 1 } };
    g_array_append_vals(g_array_set_size(candidate->copies, 0), (SiteId[]){ 0, 1, 2 }, 3);
    g_assert_cmpint(candidate_patch(candidate, extent, 0, patch), ==, PATCH_ADDED);
    for (SiteId site = 0; site < 3; site++) {
        const RangeInsn *insn =
            patch_insn_at(patch, profile_site(suspect.scene->profile, site)->elf_addr);

        changed |= insn && insn->changed ? 1u << site : 0;
    }
    return changed;
}

static void test_a_chain_is_cut_once_in_each_loop(void)
{
    g_assert_cmpuint(cut_multiplies(EXTENT_COPIES), ==, 1 | 2 | 4);
    g_assert_cmpuint(cut_multiplies(EXTENT_ONE_PER_LOOP), ==, 1 | 4);
}

static ExperimentProblem problem_with_faults(uint64_t faults)
{
    g_autoptr(Scene) scene = scene_new("mov rdx, [r8]; div rcx; add rax, rbx; jmp 0");
    g_autoptr(GPtrArray) remedies = g_ptr_array_new();

    for (int i = 0; i < 200; i++)
        scene_run(scene, 0, 3, (uint64_t[]){ 4096 });
    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    scene_sample(scene, 0, SAMPLE_FAULT, faults);
    g_autoptr(Routines) routines = routines_new(scene->profile);
    g_autoptr(Loops) loops = loops_find(scene->profile, routines);
    g_autoptr(Candidate) candidate =
        candidate_new(scene_report(scene, &(ReportOptions){ 0 }), loops, 0, "named");

    g_assert_cmpint(candidate_cause(candidate), ==, CAUSE_PAGE_FAULT);
    return remedy_choose(candidate, remedies);
}

static void test_a_stray_page_fault_does_not_spare_a_named_load(void)
{
    g_assert_cmpint(problem_with_faults(1), ==, PROBLEM_NONE);
    g_assert_cmpint(problem_with_faults(100), ==, PROBLEM_KERNEL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/series/only-a-whole-variant-can-acquit",
                    test_only_a_whole_variant_can_acquit);
    g_test_add_func("/series/a-modest-partial-gain-is-withheld-but-not-forgotten",
                    test_a_modest_partial_gain_is_withheld_but_not_forgotten);
    g_test_add_func("/series/a-tight-loop-outweighs-as-many-readings",
                    test_a_tight_loop_outweighs_as_many_readings);
    g_test_add_func("/series/other-misses",
                    test_a_repeated_stretch_does_not_save_the_misses_of_other_code);
    g_test_add_func("/series/contradicted", test_a_linear_trace_may_only_improve_on_training);
    g_test_add_func("/series/one-cut", test_a_chain_is_cut_once_in_each_loop);
    g_test_add_func("/series/stray-fault", test_a_stray_page_fault_does_not_spare_a_named_load);
    g_test_add_func("/series/phases", test_phases_that_differ_get_more_readings);
    return g_test_run();
}
