#include "flow/loops.h"
#include "support/code.h"

// The depth of each instruction's innermost loop, as digits; a header is followed by a star.
static char *depths_of(const char *hex)
{
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    SiteId first = code_add(profile, hex);
    g_autoptr(Routines) routines = routines_new(profile);
    g_autoptr(Loops) loops = loops_find(profile, routines);
    GString *depths = g_string_new(NULL);

    for (SiteId site = first; site < profile->sites->len; site++) {
        const Loop *loop =
            loops->of_site[site] == NO_ID ? NULL : loops_get(loops, loops->of_site[site]);

        g_string_append_printf(depths, "%u%s", loop ? loop->depth : 0,
                               loop && loop->header == site ? "*" : "");
    }
    return g_string_free(depths, false);
}

static void assert_depths(const char *hex, const char *expected)
{
    g_autofree char *depths = depths_of(hex);

    g_assert_cmpstr(depths, ==, expected);
}

static void test_loops_nest(void)
{
    // inc; outer: inc; inner: dec; jnz inner; dec; jnz outer; ret
    assert_depths("ffc0 ffc1 ffca 75fc ffcb 75f6 c3", "01*2*2110");
}

static void test_a_loop_is_entered_at_its_test(void)
{
    // jmp test; body: inc; test: cmp; jnz body; ret
    assert_depths("eb02 ffc0 39c8 75fa c3", "011*10");
}

static void test_a_jump_back_to_the_exit_is_no_loop(void)
{
    // jz cold; exit: ret; cold: inc; jmp exit
    assert_depths("7401 c3 ffc0 ebfb", "0000");
}

static void test_an_exit_amid_a_loop_is_outside_it(void)
{
    // top: dec; jnz more; ret; more: inc; jmp top
    assert_depths("ffc8 7501 c3 ffc1 ebf7", "1*1011");
}

static void test_the_cases_of_a_switch_are_in_its_loop(void)
{
    // top: jmp rax; nop; inc; jmp top; dec; jmp top; ret
    assert_depths("ffe0 90 ffc1 ebf9 ffc9 ebf5 c3", "1*011110");
}

static void test_a_jump_to_itself_is_a_loop(void)
{
    assert_depths("ffc0 ebfe", "01*");
}

static void test_deep_nesting_stops_at_the_limit(void)
{
    enum { LEVELS = 20000, INC_BYTES = 2, JUMP_BYTES = 6 };
    g_autoptr(GString) hex = g_string_new(NULL);

    for (uint32_t level = 0; level < LEVELS; level++)
        g_string_append(hex, "ffc0");
    for (uint32_t level = 1; level <= LEVELS; level++)
        g_string_append_printf(hex, "0f85%08x",
                               GUINT32_SWAP_LE_BE(-level * (INC_BYTES + JUMP_BYTES)));

    g_autofree char *depths = depths_of(hex->str);
    g_assert_nonnull(strstr(depths, "15*16*1616"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/loops/nest", test_loops_nest);
    g_test_add_func("/loops/entered-at-test", test_a_loop_is_entered_at_its_test);
    g_test_add_func("/loops/jump-back-to-exit", test_a_jump_back_to_the_exit_is_no_loop);
    g_test_add_func("/loops/exit-amid", test_an_exit_amid_a_loop_is_outside_it);
    g_test_add_func("/loops/switch", test_the_cases_of_a_switch_are_in_its_loop);
    g_test_add_func("/loops/jump-to-itself", test_a_jump_to_itself_is_a_loop);
    g_test_add_func("/loops/deep", test_deep_nesting_stops_at_the_limit);
    return g_test_run();
}
