#include "capture/kernel.h"

#include <glib/gstdio.h>

static const char symbols[] = "ffffffff81000000 T _text\n"
                              "ffffffff81000100 t vfs_read\n"
                              "ffffffffc0000000 t ext4_read\t[ext4]\n"
                              "ffffffff81000200 T copy_to_user\n"
                              "ffffffff82000000 D some_table\n";

// Gives "SITE:FUNCTION=SAMPLES" for each row. Each address is hit ten times, from site 1 or 2.
static char *name(const char *text, uint64_t all_samples)
{
    static const uint64_t addrs[] = { 0xffffffff81000100, 0xffffffff810001ff, 0xffffffff81000200,
                                      0xffffffffc0000010, 0xffffffff82000008, 0x1000 };
    g_autoptr(Profile) profile = profile_new(ORIGIN_RECORDING);
    g_autofree char *path = NULL;
    GString *rows = g_string_new(NULL);

    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    g_autoptr(KernelMeter) meter = kernel_meter_new(path);

    profile_event(profile, profile_add_event(profile, "cpu-clock", EVENT_TIME))->samples =
        all_samples;
    for (size_t i = 0; i < 10 * G_N_ELEMENTS(addrs); i++)
        kernel_meter_add(meter, i / 10 == 3 ? 2 : 1, addrs[i / 10]);
    kernel_meter_finish(meter, profile);
    g_unlink(path);
    for (guint i = 0; i < profile->kernel_samples->len; i++) {
        KernelSamples row = g_array_index(profile->kernel_samples, KernelSamples, i);

        g_string_append_printf(rows, "%u:%s=%u ", row.site, row.function, (unsigned)row.samples);
    }
    return g_string_free(rows, false);
}

static void test_an_address_belongs_to_the_nearest_function_below(void)
{
    g_autofree char *rows = name(symbols, 100);

    g_assert_cmpstr(rows, ==, "1:copy_to_user=10 1:vfs_read=20 2:ext4_read=10 ");
}

static void test_hidden_addresses_name_nothing(void)
{
    g_autofree char *rows = name("0000000000000000 T _text\n0000000000000000 t vfs_read\n", 100);

    g_assert_cmpstr(rows, ==, "");
}

static void test_a_run_that_is_seldom_in_the_kernel_gets_no_names(void)
{
    g_autofree char *rows = name(symbols, 100000);

    g_assert_cmpstr(rows, ==, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kernel/nearest", test_an_address_belongs_to_the_nearest_function_below);
    g_test_add_func("/kernel/hidden", test_hidden_addresses_name_nothing);
    g_test_add_func("/kernel/seldom", test_a_run_that_is_seldom_in_the_kernel_gets_no_names);
    return g_test_run();
}
