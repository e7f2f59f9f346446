#include "binary/library.h"
#include "capture/subject.h"
#include "profile/source_map.h"
#include "support/scratch.h"

#include <unistd.h>

#define FUNCTION "int f(void) { return 1; }"

// Checks the state of f's file, and the text of f's line.
static void assert_source(char *const *maps, SourceState state, const char *text)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    capture_map_sources(rig.capture, maps);
    SiteId site = rig_site_of(rig, scratch_path("lib.so"), "f");
    capture_add_source(rig.capture, site);

    const Frame *frame = profile_frame(rig.profile, profile_site(rig.profile, site)->frame);
    g_assert_cmpint(profile_file(rig.profile, frame->file)->state, ==, state);
    g_assert_cmpstr(profile_source_text(rig.profile, frame->file, frame->line), ==, text);
}

static void test_line_ends_and_a_byte_order_mark_make_no_difference(void)
{
    static const char *const texts[] = {
        FUNCTION,           "\xef\xbb\xbf" FUNCTION "\r\n", "\r\n\r\n" FUNCTION "\r\n//\r\n",
        "\n" FUNCTION "\n", "//\r\r" FUNCTION "\r//",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        library_build("a.c", texts[i], "");
        assert_source(NULL, SOURCE_READ, FUNCTION);
    }
}

static void test_only_nearby_lines_are_kept_and_long_ones_cut(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);
    g_autofree char *padding = g_strnfill(397, 'x'), *cut = g_strconcat("//", padding, NULL);
    g_autofree char *text =
        g_strconcat("//1\n//2\n", cut, "é\n" FUNCTION "\n//5\n//6\n//7\n", NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

    capture_add_source(rig.capture, rig_site_of(rig, library_build("a.c", text, ""), "f"));
    g_assert_cmpuint(rig.profile->source_lines->len, ==, 5);
    g_assert_cmpstr(profile_source_text(rig.profile, 0, 3), ==, cut);
    g_assert_cmpstr(profile_file(rig.profile, 0)->sha256, ==, hash);
}

static void test_a_newer_or_absent_file_gives_no_lines(void)
{
    library_build("a.c", FUNCTION, "");
    scratch_run("touch -d '1 hour' a.c");
    assert_source(NULL, SOURCE_CHANGED, NULL);
    scratch_run("rm a.c; mkfifo a.c");
    assert_source(NULL, SOURCE_MISSING, NULL);
}

static void test_a_checksum_outranks_the_date(void)
{
    g_autofree char *clang = g_find_program_in_path("clang");

    if (!clang) {
        g_test_skip("needs clang, which writes checksums");
        return;
    }
    scratch_write("a.c", FUNCTION);
    scratch_run("clang -gdwarf-5 -shared a.c -o lib.so; touch -d '1 hour' a.c");
    assert_source(NULL, SOURCE_READ, FUNCTION);
    scratch_run("echo // >>a.c; touch -d '-1 hour' a.c");
    assert_source(NULL, SOURCE_CHANGED, NULL);
}

static void test_a_file_that_is_not_source_is_not_read(void)
{
    scratch_write("id_rsa", "secret\n");
    library_build("a.c", "#line 1 \"id_rsa\"\n" FUNCTION, "");
    assert_source(NULL, SOURCE_MISSING, NULL);
    scratch_run("ln -s id_rsa link.c");
    library_build("a.c", "#line 1 \"link.c\"\n" FUNCTION, "");
    assert_source(NULL, SOURCE_MISSING, NULL);
}

static void test_root_reads_with_the_rights_of_the_binarys_owner(void)
{
    if (geteuid() != 0) {
        g_test_skip("needs root");
        return;
    }
    library_build("a.c", FUNCTION, "");
    scratch_run("chown 65534:65534 lib.so; chmod a+rx . a.c");
    assert_source(NULL, SOURCE_READ, FUNCTION);
    scratch_run("chmod 640 a.c");
    assert_source(NULL, SOURCE_MISSING, NULL);
    g_assert_cmpint(access(scratch_write("still-root", ""), W_OK), ==, 0);
}

static void test_moved_sources_are_mapped(void)
{
    g_autofree char *map = g_strconcat("/built/here/=", scratch_path(""), NULL);
    g_autofree char *other = source_map_path((char *[]){ map, NULL }, "/built/hereafter/a.c");

    library_build("a.c", FUNCTION, "-fdebug-prefix-map=$PWD=/built/here");
    assert_source(NULL, SOURCE_MISSING, NULL);
    assert_source((char *[]){ map, NULL }, SOURCE_READ, FUNCTION);
    g_assert_cmpstr(other, ==, "/built/hereafter/a.c");
}

int main(int argc, char **argv)
{
    scratch_test_init(&argc, &argv);
    g_test_add_func("/source/line-ends", test_line_ends_and_a_byte_order_mark_make_no_difference);
    g_test_add_func("/source/nearby", test_only_nearby_lines_are_kept_and_long_ones_cut);
    g_test_add_func("/source/newer", test_a_newer_or_absent_file_gives_no_lines);
    g_test_add_func("/source/checksum", test_a_checksum_outranks_the_date);
    g_test_add_func("/source/not-source", test_a_file_that_is_not_source_is_not_read);
    g_test_add_func("/source/rights", test_root_reads_with_the_rights_of_the_binarys_owner);
    g_test_add_func("/source/mapped", test_moved_sources_are_mapped);
    return g_test_run();
}
