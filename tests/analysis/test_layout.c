// Each kind of layout advice, beside a near miss that must not get it.
#include "report/hotspot.h"
#include "report/type_layout.h"
#include "support/scene.h"

enum { TRIPS = 2000, WINDOWS = 8, DATA = 0x10000000, MIB = 1 << 20 };

// One field of the struct `item`. A size of 1, 2, 4 or 8 makes a scalar, and any other an array.
typedef struct {
    const char *name;
    uint64_t offset, size;
    uint8_t bits;
    bool is_base;
} Member;

// A loop over objects of one struct.
typedef struct {
    const char *code;
    uint64_t size;
    Member members[6];
    uint64_t offsets[3]; // that the code's first instructions access, one each
    unsigned accesses;
    uint64_t count; // of objects; the loop takes them at random
    bool in_order;  // or else one after another
    uint64_t slack; // between one object and the next, as on a heap
} Case;

static TypeId add_member_type(TypeTable *table, uint64_t size)
{
    if (size && size <= 8 && !(size & (size - 1)))
        return types_add(table, (Type){ "int", size, TYPE_SCALAR, .element = NO_TYPE });
    return types_add(table,
                     (Type){ "char[]", size, TYPE_ARRAY, .element = add_member_type(table, 1) });
}

static Scene *scene_of(const Case *loop)
{
    Scene *scene = scene_new(loop->code);
    TypeTable *table = &scene->profile->types;
    TypeId types[G_N_ELEMENTS(loop->members)];
    size_t count = 0;

    g_test_queue_destroy((GDestroyNotify)scene_free, scene);
    for (;
         count < G_N_ELEMENTS(types) && (loop->members[count].name || loop->members[count].is_base);
         count++)
        types[count] = add_member_type(table, loop->members[count].size);

    TypeId item = types_add(table, (Type){ "item", loop->size, TYPE_STRUCT, .element = NO_TYPE });
    for (size_t i = 0; i < count; i++) {
        Member member = loop->members[i];

        g_assert_true(types_add_field(table, (Field){ item, types[i], member.name, member.offset,
                                                      member.size, member.bits, member.is_base }));
    }
    for (SiteId site = 0; site < loop->accesses; site++)
        profile_add_operand(scene->profile,
                            (SiteOperand){ site, item, .offset = loop->offsets[site] });
    return scene;
}

static Scene *run(const Case *loop)
{
    Scene *scene = scene_of(loop);

    for (uint64_t i = 0; i < (uint64_t)WINDOWS * TRIPS; i++) {
        uint64_t index = loop->in_order ? i / TRIPS * (loop->count / WINDOWS) + i % TRIPS
                                        : g_rand_int(scene->random);
        uint64_t object = DATA + index % loop->count * (loop->size + loop->slack);

        scene_run(scene, 0, scene->profile->sites->len - 1,
                  (uint64_t[]){ object + loop->offsets[0], object + loop->offsets[1],
                                object + loop->offsets[2] });
        if (i % TRIPS == TRIPS - 1)
            scene_end_window(scene, 0);
    }
    scene_sample(scene, 1, SAMPLE_SKIDDED, 1000);
    if (loop->accesses > 1 && loop->offsets[1] / 64 != loop->offsets[0] / 64)
        scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    return scene;
}

static const TypeLayout *layout_of(Scene *scene)
{
    const Report *report = scene_report(scene, &(ReportOptions){ .layout = "item" });
    const TypeLayout *layout = type_layout_find(report, "struct item");

    g_assert_nonnull(layout);
    for (guint i = 0; i < layout->plans->len; i++)
        g_test_message("%s: %.3f", type_layout_plan(layout, i)->change,
                       type_layout_plan(layout, i)->saving);
    return layout;
}

static const Hotspot *first_hotspot(const Scene *scene)
{
    const Hotspot *hotspot = scene->report->hotspots->pdata[0];

    g_test_message("%s / %s", hotspot->explanation, hotspot->advice ?: "no advice");
    return hotspot;
}

// The plans that gain: "reorder: a@0 b@8 c@16", with " |" between parts and a line for each plan.
static const char *gaining_plans(const TypeLayout *layout)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < layout->plans->len; i++) {
        const LayoutPlan *plan = type_layout_plan(layout, i);

        if (!plan->gains)
            continue;
        g_string_append_printf(text, "%s%s:", text->len ? "\n" : "", plan_kind_id(plan->kind));
        for (uint32_t part = 0; part < plan->part_sizes->len; part++) {
            g_autoptr(GArray) fields = plan_part_fields(plan, part);

            g_string_append(text, part ? " |" : "");
            for (guint n = 0; n < fields->len; n++) {
                guint index = g_array_index(fields, guint, n);

                g_string_append_printf(text, " %s@%u", type_layout_field(layout, index)->name,
                                       (unsigned)plan_place(plan, index)->offset);
            }
        }
    }
    g_test_queue_free(text->str);
    return g_string_free(text, false);
}

#define assert_has(text, part) g_assert_nonnull(strstr(text, part))

#define TWO_LOADS "mov eax, [rcx]; add rdx, [rcx+rbx]; add rcx, rsi; jnz 0"

static const Case far_apart = {
    TWO_LOADS,
    256,
    { { "name", 0, .size = 64 },
      { "region", 64, .size = 4 },
      { "address", 68, .size = 120 },
      { "discount", 192, .size = 8 },
      { "spare", 200, .size = 48 } },
    { 64, 192 },
    2,
    .count = MIB,
};

static void test_fields_have_their_use_and_holes_are_found(void)
{
    Case loop = far_apart;

    loop.code = "mov eax, [rcx]; add [rcx+rbx], rdx; add rcx, rsi; jnz 0";

    const TypeLayout *layout = layout_of(run(&loop));
    const LayoutField *region = type_layout_field(layout, 1),
                      *discount = type_layout_field(layout, 3);
    const LayoutHole *holes = (const LayoutHole *)layout->holes->data;
    g_assert_cmpuint(region->reads, ==, (uint64_t)WINDOWS * TRIPS);
    g_assert_cmpuint(region->writes, ==, 0);
    g_assert_cmpuint(discount->writes, ==, (uint64_t)WINDOWS * TRIPS);
    g_assert_cmpuint(discount->threads->len, ==, 1);
    g_assert_cmpuint(type_layout_field(layout, 0)->threads->len, ==, 0);
    g_assert_cmpfloat_with_epsilon(region->share + discount->share, layout->share, 1e-9);
    g_assert_cmpfloat(layout->share, >, 0.9);
    g_assert_cmpuint(layout->holes->len, ==, 2);
    g_assert_true(holes[0].offset == 188 && holes[0].size == 4);
    g_assert_true(holes[1].offset == 248 && holes[1].size == 8);

    const FieldGroup *group = type_layout_group(layout, 0);
    g_autofree char *list = type_layout_list(layout, group->fields, true);
    g_assert_cmpuint(layout->groups->len, ==, 1);
    g_assert_cmpstr(list, ==, "region (+64) and discount (+192)");
    g_assert_cmpfloat_with_epsilon(group->bytes, 12, 1e-9);
    g_assert_cmpfloat_with_epsilon(group->lines, 2, 1e-9);
}

// The second load is unnamed, as one in a library without debug information would be.
static void test_an_unnamed_access_counts_for_the_object_that_it_falls_in(void)
{
    Case loop = far_apart;

    loop.accesses = 1;

    const TypeLayout *layout = layout_of(run(&loop));
    g_assert_cmpuint(type_layout_group(layout, 0)->fields->len, ==, 2);
    loop.offsets[1] = UINT64_C(1) << 32;
    layout = layout_of(run(&loop));
    g_assert_cmpuint(type_layout_group(layout, 0)->fields->len, ==, 1);
}

static void test_fields_in_two_lines_are_brought_together(void)
{
    Scene *scene = run(&far_apart);
    const TypeLayout *layout = layout_of(scene);

    g_assert_cmpstr(gaining_plans(layout), ==,
                    "reorder: discount@0 region@8 name@12 address@76 spare@196\n"
                    "split: discount@0 region@8 | name@0 address@64 spare@184");
    g_assert_cmpfloat(type_layout_plan(layout, 1)->saving, >, type_layout_plan(layout, 0)->saving);
    g_assert_cmpfloat(type_layout_plan(layout, 1)->saving, <=, layout->share);
    g_assert_true(first_hotspot(scene)->layout == layout);
    assert_has(first_hotspot(scene)->advice,
               "Declare discount and region first in item: predicted to save");
    assert_has(first_hotspot(scene)->explanation, "it uses 12: region (+64) and discount (+192).");
}

// They could be closer, but no visit would fetch less.
static void test_fields_in_one_line_are_not_reordered(void)
{
    Case loop = { TWO_LOADS,
                  256,
                  { { "region", 0, .size = 4 },
                    { "name", 4, .size = 44 },
                    { "discount", 48, .size = 8 },
                    { "spare", 56, .size = 200 } },
                  { 0, 48 },
                  2,
                  .count = MIB };
    const TypeLayout *layout = layout_of(run(&loop));

    g_assert_cmpint(type_layout_plan(layout, 0)->kind, ==, PLAN_REORDER);
    g_assert_false(type_layout_plan(layout, 0)->gains);
    g_assert_cmpstr(gaining_plans(layout), ==, "split: discount@0 region@8 | name@0 spare@44");
}

// Even the hot halves would be far larger than any cache, and each visit misses once either way.
static void test_no_advice_where_the_model_predicts_no_gain(void)
{
    Case loop = { TWO_LOADS,
                  64,
                  { { "region", 0, .size = 4 },
                    { "name", 4, .size = 44 },
                    { "discount", 48, .size = 8 },
                    { "spare", 56, .size = 8 } },
                  { 0, 48 },
                  2,
                  .count = UINT64_C(1) << 30 };
    Scene *scene = run(&loop);
    const TypeLayout *layout = layout_of(scene);

    g_assert_cmpfloat(layout->miss_share, >, 0.5);
    g_assert_cmpuint(layout->plans->len, ==, 2);
    g_assert_cmpstr(gaining_plans(layout), ==, "");
    g_assert_null(layout->advice);
    g_assert_null(first_hotspot(scene)->layout);
    g_assert_null(strstr(first_hotspot(scene)->advice, "predicted"));
}

static void test_a_sweep_of_one_field_gets_an_array(void)
{
    Case loop = {
        "add rax, [rcx]; add rcx, rbx; jnz 0",
        128,
        { { "position", 0, .size = 72 }, { "mass", 72, .size = 8 }, { "label", 80, .size = 48 } },
        { 72 },
        1,
        MIB,
        .in_order = true
    };
    Scene *scene = run(&loop);

    g_assert_cmpstr(gaining_plans(layout_of(scene)), ==, "arrays: mass@0 | position@0 label@72");
    assert_has(first_hotspot(scene)->advice,
               "Move mass out of item, into an array of its own (8 bytes each instead of 128)");
}

// The loop's measured speed leaves no time for the misses that the model sees.
static void test_a_sparse_struct_loses_its_usual_advice_if_no_layout_gains(void)
{
    Case loop = {
        "add rax, [rcx]; add rcx, 128; jnz 0",
        128,
        { { "position", 0, .size = 72 }, { "mass", 72, .size = 8 }, { "label", 80, .size = 48 } },
        { 72 },
        1,
        MIB,
        .in_order = true
    };
    Scene *scene = run(&loop);

    g_array_append_vals(scene->profile->paces, &(Pace){ .reg = 1, .per_ns = 128 / 0.3 }, 1);
    g_assert_cmpstr(gaining_plans(layout_of(scene)), ==, "");
    g_assert_cmpint(first_hotspot(scene)->pattern, ==, PATTERN_SPARSE_STRUCT);
    g_assert_null(first_hotspot(scene)->advice);
    assert_has(first_hotspot(scene)->explanation, "predicts no gain from another layout of item.");
}

static void test_a_sweep_of_every_field_gets_no_plan(void)
{
    Case loop = { "add rax, [rcx]; add rdx, [rcx+8]; add rcx, rbx; jnz 0",
                  16,
                  { { "x", 0, .size = 8 }, { "y", 8, .size = 8 } },
                  { 0, 8 },
                  2,
                  UINT64_C(16) * MIB,
                  .in_order = true };
    const TypeLayout *layout = layout_of(run(&loop));

    g_assert_cmpfloat(layout->miss_share, >, 0.1);
    g_assert_cmpuint(layout->plans->len, ==, 0);
}

static void test_fields_of_separate_sweeps_get_an_array_each(void)
{
    Case loop = { "add rax, [rcx]; add rdx, [rcx]; add rcx, rbx; jnz 0",
                  64,
                  { { "x", 0, .size = 8 }, { "y", 8, .size = 8 }, { "label", 16, .size = 48 } },
                  { 0, 8 },
                  .accesses = 2 };
    Scene *scene = scene_of(&loop);

    for (uint64_t i = 0; i < (uint64_t)WINDOWS * TRIPS; i++) {
        SiteId site = i / TRIPS % 2;

        scene_run(scene, site, site,
                  (uint64_t[]){ DATA + (i / TRIPS * MIB + i % TRIPS) * 64 + loop.offsets[site] });
        scene_run(scene, 2, 3, NULL);
        if (i % TRIPS == TRIPS - 1)
            scene_end_window(scene, 0);
    }
    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    assert_has(gaining_plans(layout_of(scene)), "arrays: x@0 | y@0 | label@0");
}

static void test_objects_on_a_heap_keep_a_pointer_to_their_cold_part(void)
{
    Case loop = far_apart;

    loop.slack = 16;

    const TypeLayout *layout = layout_of(run(&loop));
    const LayoutPlan *split = type_layout_plan(layout, 1);
    g_assert_cmpuint(plan_part_size(split, 0), ==, 24);
    assert_has(split->change, "with a pointer to the rest");
}

static void test_a_base_bit_fields_and_a_flexible_array_keep_their_places(void)
{
    Case loop = { TWO_LOADS,
                  256,
                  { { NULL, 0, 8, .is_base = true },
                    { "low", 8, 4, .bits = 27 },
                    { "high", 12, 1, .bits = 7 },
                    { "name", 13, .size = 235 },
                    { "discount", 248, .size = 8 },
                    { "tail", 256, .size = 0 } },
                  { 8, 248 },
                  2,
                  .count = MIB };

    g_assert_cmpstr(gaining_plans(layout_of(run(&loop))), ==,
                    "reorder: (base)@0 discount@8 low@16 high@20 name@21 tail@256");
}

static void test_a_field_in_the_padding_of_a_base_can_move(void)
{
    Case loop = { TWO_LOADS,
                  256,
                  { { NULL, 0, 16, .is_base = true },
                    { "region", 12, .size = 4 },
                    { "name", 16, .size = 232 },
                    { "discount", 248, .size = 8 } },
                  { 12, 248 },
                  2,
                  .count = MIB };
    const TypeLayout *layout = layout_of(run(&loop));
    g_autofree char *list = type_layout_list(layout, type_layout_group(layout, 0)->fields, false);

    g_assert_cmpstr(list, ==, "region and discount");
    assert_has(gaining_plans(layout), "reorder: (base)@0 region@12 discount@16 name@24");
    loop.slack = 16;
    assert_has(gaining_plans(layout_of(run(&loop))),
               "split: (base)@0 region@12 discount@16 | name@0");
}

static void test_without_windows_there_is_blame_but_no_plan(void)
{
    Scene *scene = scene_of(&far_apart);

    scene_sample(scene, 1, SAMPLE_EXACT, 1000);

    const TypeLayout *layout = layout_of(scene);
    g_assert_cmpfloat_with_epsilon(type_layout_field(layout, 3)->share, 1, 1e-9);
    g_assert_cmpuint(type_layout_field(layout, 3)->reads + layout->groups->len + layout->plans->len,
                     ==, 0);
}

// The first thread runs the first instruction, and the second thread the second, on the object
// that lies `apart` bytes further on.
static Scene *count_in_two_threads(uint64_t second_offset, uint64_t apart)
{
    Case loop = {
        "lock add qword ptr [rcx], 1; lock add qword ptr [rdx], 1; sub rax, 1; jnz 0",
        24,
        { { "produced", 0, .size = 8 }, { "limit", 8, .size = 8 }, { "consumed", 16, .size = 8 } },
        { 0, second_offset },
        .accesses = 2
    };
    Scene *scene = scene_of(&loop);

    for (uint64_t i = 0; i < (uint64_t)WINDOWS * TRIPS; i++) {
        ThreadId thread = i / TRIPS % 2;

        scene_run(scene, thread, thread,
                  (uint64_t[]){ DATA + thread * apart + loop.offsets[thread] });
        scene_run(scene, 2, 3, NULL);
        if (i % TRIPS == TRIPS - 1)
            scene_end_window(scene, thread);
    }
    scene_sample(scene, 2, SAMPLE_SKIDDED, 1000);
    return scene;
}

static void test_false_sharing_names_both_fields_and_both_threads(void)
{
    Scene *scene = count_in_two_threads(16, 0);

    g_assert_cmpstr(gaining_plans(layout_of(scene)), ==, "pad: produced@0 limit@8 consumed@64");

    const Hotspot *hotspot = first_hotspot(scene);
    assert_has(hotspot->explanation, "thread 100 (main) writes item.produced");
    assert_has(hotspot->explanation, "thread 101 (worker) writes item.consumed");
    assert_has(hotspot->advice, "Start a new cache line at consumed in item, with alignas(64)");
}

// An iteration takes a few nanoseconds if the threads never meet, and many times that if they do.
static void test_no_gain_is_predicted_for_a_loop_that_really_ran_fast(void)
{
    Scene *fast = count_in_two_threads(16, 0), *slow = count_in_two_threads(16, 0);

    g_array_append_vals(fast->profile->paces, &(Pace){ .per_ns = -1 / 5.0 }, 1);
    g_array_append_vals(slow->profile->paces, &(Pace){ .per_ns = -1 / 25.0 }, 1);
    g_assert_cmpstr(gaining_plans(layout_of(fast)), ==, "");
    assert_has(gaining_plans(layout_of(slow)), "pad:");
}

static void test_neighbouring_objects_get_a_line_each(void)
{
    Scene *scene = count_in_two_threads(0, 24);

    g_assert_cmpstr(gaining_plans(layout_of(scene)), ==, "pad: produced@0 limit@8 consumed@16");
    assert_has(first_hotspot(scene)->advice, "Give each item its own cache line");
}

static void test_padding_is_not_advised_for_a_field_that_both_threads_write(void)
{
    Scene *scene = count_in_two_threads(0, 0);
    const TypeLayout *layout = layout_of(scene);

    g_assert_cmpuint(type_layout_field(layout, 0)->threads->len, ==, 2);
    g_assert_cmpuint(layout->plans->len, ==, 1);
    g_assert_cmpstr(gaining_plans(layout), ==, "");
    g_assert_cmpint(first_hotspot(scene)->pattern, !=, PATTERN_FALSE_SHARING);
    g_assert_null(first_hotspot(scene)->layout);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/layout/use", test_fields_have_their_use_and_holes_are_found);
    g_test_add_func("/layout/unnamed-access",
                    test_an_unnamed_access_counts_for_the_object_that_it_falls_in);
    g_test_add_func("/layout/reorder", test_fields_in_two_lines_are_brought_together);
    g_test_add_func("/layout/one-line", test_fields_in_one_line_are_not_reordered);
    g_test_add_func("/layout/no-gain", test_no_advice_where_the_model_predicts_no_gain);
    g_test_add_func("/layout/array", test_a_sweep_of_one_field_gets_an_array);
    g_test_add_func("/layout/advice-withdrawn",
                    test_a_sparse_struct_loses_its_usual_advice_if_no_layout_gains);
    g_test_add_func("/layout/dense-sweep", test_a_sweep_of_every_field_gets_no_plan);
    g_test_add_func("/layout/arrays", test_fields_of_separate_sweeps_get_an_array_each);
    g_test_add_func("/layout/heap", test_objects_on_a_heap_keep_a_pointer_to_their_cold_part);
    g_test_add_func("/layout/fixed-fields",
                    test_a_base_bit_fields_and_a_flexible_array_keep_their_places);
    g_test_add_func("/layout/base-padding", test_a_field_in_the_padding_of_a_base_can_move);
    g_test_add_func("/layout/no-windows", test_without_windows_there_is_blame_but_no_plan);
    g_test_add_func("/layout/false-sharing", test_false_sharing_names_both_fields_and_both_threads);
    g_test_add_func("/layout/real-speed",
                    test_no_gain_is_predicted_for_a_loop_that_really_ran_fast);
    g_test_add_func("/layout/neighbours", test_neighbouring_objects_get_a_line_each);
    g_test_add_func("/layout/true-sharing",
                    test_padding_is_not_advised_for_a_field_that_both_threads_write);
    return g_test_run();
}
