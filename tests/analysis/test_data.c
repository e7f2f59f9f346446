// What the addresses in windows say about data that has no type.
#include "support/scene.h"

#define DATA UINT64_C(0x7f0000000000)
enum { TRIPS = 600, ELEMENTS = 100000 };

typedef uint64_t Locate(Scene *scene, uint64_t trip);

static uint64_t at_random(Scene *scene, G_GNUC_UNUSED uint64_t trip)
{
    return (uint64_t)g_rand_int_range(scene->random, 0, ELEMENTS);
}

static uint64_t in_order(G_GNUC_UNUSED Scene *scene, uint64_t trip)
{
    return trip;
}

// Runs two accesses and a branch. They touch one element, at these offsets from DATA.
static void run(Scene *scene, Locate *locate, uint64_t size, uint64_t first, uint64_t second)
{
    for (uint64_t trip = 0; trip < TRIPS; trip++) {
        uint64_t element = DATA + locate(scene, trip) * size;

        scene_run(scene, 0, 2, (uint64_t[]){ element + first, element + second });
    }
}

static const DataNames *names_of(Scene *scene)
{
    for (SiteId site = 0; site < 3; site++)
        scene_sample(scene, site, SAMPLE_SKIDDED, 100);
    return scene_report(scene, &(ReportOptions){ 0 })->data_names;
}

static void assert_shape(Scene *scene, const char *expected)
{
    g_autofree char *label = data_shape_label(names_of(scene)->shapes[0]);

    g_assert_cmpstr(label, ==, expected);
}

static void test_a_random_access_shows_its_offset(void)
{
    g_autoptr(Scene) scene = scene_new("mov rax, [rdi+192]; mov ebx, [rdi+64]; jnz 0");

    run(scene, at_random, 256, 16 + 192, 16 + 64);
    assert_shape(scene, "offset 192 of 256-byte elements");
}

static void test_a_sweep_hides_its_offset_in_the_pointer(void)
{
    g_autoptr(Scene) scene = scene_new("mov rax, [rdi+8]; mov ebx, [rdi]; jnz 0");

    run(scene, in_order, 128, 16 + 72, 16 + 64);
    assert_shape(scene, "128-byte elements");
}

static void test_a_global_shows_where_its_elements_start(void)
{
    g_autoptr(Scene) scene = scene_new("mov rax, [rdi+8]; mov ebx, [rdi]; jnz 0");

    profile_add_region(scene->profile, (Region){ 0, DATA, DATA + UINT64_C(128) * TRIPS,
                                                 REGION_VARIABLE, "table", false });
    run(scene, in_order, 128, 72, 64);
    assert_shape(scene, "offset 72 of 128-byte elements");
}

static void test_an_unrolled_loop_has_no_element_size(void)
{
    g_autoptr(Scene) scene = scene_new("mov rax, [rdi]; mov rbx, [rdi+128]; jnz 0");

    run(scene, in_order, 256, 0, 128);
    assert_shape(scene, "[unknown]");
}

static void test_the_alignment_of_malloc_is_no_element_size(void)
{
    g_autoptr(Scene) scene = scene_new("mov rax, [rdi+8]; mov ebx, [rdi]; jnz 0");

    run(scene, at_random, 16, 8, 0);
    assert_shape(scene, "[unknown]");
}

// Only the second access has a type: `last` of struct trio { long first, middle, last; }.
static Scene *typed_scene(const char *code)
{
    Scene *scene = scene_new(code);
    TypeTable *table = &scene->profile->types;
    TypeId number = types_add(table, (Type){ "long", 8, TYPE_SCALAR, .element = NO_TYPE });
    TypeId trio = types_add(table, (Type){ "trio", 24, TYPE_STRUCT, .element = NO_TYPE });

    types_add_field(table, (Field){ trio, number, "first", 0, .size = 8 });
    types_add_field(table, (Field){ trio, number, "middle", 8, .size = 8 });
    types_add_field(table, (Field){ trio, number, "last", 16, .size = 8 });
    profile_add_operand(scene->profile, (SiteOperand){ 1, trio, .offset = 16 });
    return scene;
}

#define TWO_LOADS "mov rax, [rsi]; mov rbx, [rdi+16]; jnz 0"

static void test_an_access_to_a_typed_object_takes_its_name(void)
{
    g_autoptr(Scene) scene = typed_scene(TWO_LOADS);

    run(scene, at_random, 32, 8, 16);
    const DataName *name = names_of(scene)->of_site[0];
    g_assert_true(name && name->by_address);
    g_assert_cmpstr(name->field, ==, "middle");
}

static void test_an_access_beside_the_object_stays_unnamed(void)
{
    g_autoptr(Scene) scene = typed_scene(TWO_LOADS);

    run(scene, at_random, 32, 24, 16);
    g_assert_null(names_of(scene)->of_site[0]);
}

static void test_an_access_to_several_fields_stays_unnamed(void)
{
    g_autoptr(Scene) scene = typed_scene(TWO_LOADS);
    g_autoptr(Scene) wide = typed_scene("movups xmm0, [rsi]; mov rbx, [rdi+16]; jnz 0");

    run(scene, at_random, 32, 8, 16);
    scene_run(scene, 0, 2, (uint64_t[]){ DATA, DATA + 16 });
    g_assert_null(names_of(scene)->of_site[0]);
    run(wide, at_random, 32, 0, 16);
    g_assert_null(names_of(wide)->of_site[0]);
}

static void test_an_allocator_stays_unnamed(void)
{
    g_autoptr(Scene) scene = typed_scene(TWO_LOADS);

    g_array_index(scene->profile->functions, Function, 0).name = "pool_free";
    run(scene, at_random, 32, 8, 16);
    g_assert_null(names_of(scene)->of_site[0]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/data/a-random-access-shows-its-offset",
                    test_a_random_access_shows_its_offset);
    g_test_add_func("/data/a-sweep-hides-its-offset-in-the-pointer",
                    test_a_sweep_hides_its_offset_in_the_pointer);
    g_test_add_func("/data/a-global-shows-where-its-elements-start",
                    test_a_global_shows_where_its_elements_start);
    g_test_add_func("/data/an-unrolled-loop-has-no-element-size",
                    test_an_unrolled_loop_has_no_element_size);
    g_test_add_func("/data/the-alignment-of-malloc-is-no-element-size",
                    test_the_alignment_of_malloc_is_no_element_size);
    g_test_add_func("/data/an-access-to-a-typed-object-takes-its-name",
                    test_an_access_to_a_typed_object_takes_its_name);
    g_test_add_func("/data/an-access-beside-the-object-stays-unnamed",
                    test_an_access_beside_the_object_stays_unnamed);
    g_test_add_func("/data/an-access-to-several-fields-stays-unnamed",
                    test_an_access_to_several_fields_stays_unnamed);
    g_test_add_func("/data/an-allocator-stays-unnamed", test_an_allocator_stays_unnamed);
    return g_test_run();
}
