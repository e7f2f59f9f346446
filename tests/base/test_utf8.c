#include "base/utf8.h"

#include <glib.h>
#include <stdint.h>

static void check_clip(const char *text, size_t size, size_t most_bytes, const char *expected)
{
    g_autofree char *clipped = utf8_clip(text, size, most_bytes);

    g_assert_cmpstr(clipped, ==, expected);
}

static void test_text_that_fits_is_kept(void)
{
    check_clip("a€b", SIZE_MAX, 5, "a€b");
    check_clip("line\nnext", 4, 100, "line");
}

static void test_no_character_is_cut_in_two(void)
{
    check_clip("a€b", SIZE_MAX, 4, "a€");
    check_clip("a€b", SIZE_MAX, 3, "a");
    check_clip("€", SIZE_MAX, 2, "");
    check_clip("\x80\x80\x80", SIZE_MAX, 2, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/utf8/text-that-fits-is-kept", test_text_that_fits_is_kept);
    g_test_add_func("/utf8/no-character-is-cut-in-two", test_no_character_is_cut_in_two);
    return g_test_run();
}
