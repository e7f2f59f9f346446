#include "binary/library.h"
#include "capture/subject.h"
#include "support/scratch.h"

#define BUILD_ID "0123456789abcdef"

static const char assembly[] = ".intel_syntax noprefix\n"
                               ".globl f, table\n"
                               ".type f, @function\n"
                               "f:     mov al, 0x41\n"
                               "       call rsp\n"
                               "after_rsp: call r12\n"
                               "after_r12: syscall\n"
                               "after_syscall: ret\n"
                               "       .byte 0x48, 0xb8\n" // data that looks like a long mov
                               "after_data: cpuid\n"
                               "       ret\n"
                               ".size f, . - f\n"
                               ".type g, @function\n"
                               "g:     mov eax, [rdi+rcx+5]\n" // ends like a syscall
                               "after_lookalike: ret\n"
                               ".size g, . - g\n"
                               ".bss\n"
                               ".type table, @object\n"
                               "table: .zero 1 << 24\n"
                               ".size table, . - table\n";

static const char *build(void)
{
    return library_build("a.s", assembly, "-Wl,--build-id=0x" BUILD_ID);
}

static uint64_t address_of(const char *symbol)
{
    return RIG_BASE + library_address(scratch_path("lib.so"), symbol);
}

static const char *path_at(Rig rig, int32_t pid, uint64_t runtime_addr)
{
    return rig_object(rig, capture_site(rig.capture, pid, runtime_addr))->path;
}

static void map(Rig rig, uint64_t start, uint64_t end, const char *path)
{
    capture_map(rig.capture, 1, &(Mapping){ start, end, 0, path, .executable = *path });
}

static void test_a_mapping_replaces_what_it_overlaps(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    map(rig, 0x1000, 0x9000, "/no/a");
    map(rig, 0x3000, 0x4000, "/no/b");
    map(rig, 0x5000, 0x6000, "");
    g_assert_cmpstr(path_at(rig, 1, 0x2fff), ==, "/no/a");
    g_assert_cmpstr(path_at(rig, 1, 0x3000), ==, "/no/b");
    g_assert_cmpstr(path_at(rig, 1, 0x5000), ==, "[unknown]");
    g_assert_cmphex(profile_site(rig.profile, capture_site(rig.capture, 1, 0x8000))->elf_addr, ==,
                    0x7000);
    map(rig, 0x2000, 0xa000, "/no/\xff");
    g_assert_cmpstr(path_at(rig, 1, 0x3000), ==, "/no/\uFFFD");
}

static void test_a_fork_keeps_mappings_and_an_exec_drops_them(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    map(rig, 0x1000, 0x2000, "/no/a");
    capture_fork(rig.capture, 1, 2);
    capture_exit(rig.capture, 1);
    g_assert_cmpuint(capture_site(rig.capture, 2, 0x1000), ==,
                     capture_site(rig.capture, 1, 0x1000));

    SpaceId forked = capture_space(rig.capture, 2);
    capture_exec(rig.capture, 2);
    g_assert_false(capture_is_mapped(rig.capture, 2, 0x1000));
    g_assert_cmpuint(forked, !=, capture_space(rig.capture, 1));
    g_assert_cmpuint(forked, !=, capture_space(rig.capture, 2));
}

static void test_a_child_changes_only_its_own_mappings(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    map(rig, 0x1000, 0x2000, "/no/a");
    capture_fork(rig.capture, 1, 2);
    map(rig, 0x1000, 0x2000, "/no/b");
    g_assert_cmpstr(path_at(rig, 1, 0x1000), ==, "/no/b");
    g_assert_cmpstr(path_at(rig, 2, 0x1000), ==, "/no/a");
}

static void test_forks_are_free_and_mappings_limited(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    for (uint64_t i = 1; i <= 16384; i++)
        map(rig, i << 12, (i + 1) << 12, "/no/a");
    for (int32_t child = 2; child < 50000; child++)
        capture_fork(rig.capture, 1, child);
    g_assert_cmpstr(path_at(rig, 49999, 16384 << 12), ==, "/no/a");
    g_assert_cmpuint(rig.profile->warnings->len, ==, 0);
    map(rig, 0, 0x1000, "/no/b");
    g_assert_nonnull(strstr(rig.profile->warnings->pdata[0], "limit of 16,384"));
}

static void test_the_instruction_before_an_address(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    if (!scratch_needs_x86())
        return;
    rig_map(rig, 1, build(), BUILD_ID "000000000000000000000000");
    rig_assert_text(rig, capture_call_before(rig.capture, 1, address_of("after_rsp")), "call rsp");
    rig_assert_text(rig, capture_call_before(rig.capture, 1, address_of("after_r12")), "call r12");
    rig_assert_text(rig, capture_syscall_before(rig.capture, 1, address_of("after_syscall")),
                    "syscall");
    g_assert_cmpuint(capture_syscall_before(rig.capture, 1, address_of("after_rsp")), ==, NO_ID);
    g_assert_cmpuint(capture_syscall_before(rig.capture, 1, address_of("after_lookalike")), ==,
                     NO_ID);
}

static void test_a_function_is_added_around_its_data(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    if (!scratch_needs_x86())
        return;
    SiteId site = rig_site_of(rig, build(), "f");
    capture_add_function(rig.capture, site);
    g_assert_cmpuint(rig.profile->sites->len, ==, 5);
    site = rig_site_of(rig, scratch_path("lib.so"), "after_data");
    capture_add_function(rig.capture, site);
    rig_assert_text(rig, site, "cpuid");
    rig_assert_text(rig, profile_site_after(rig.profile, site), "ret");
    g_assert_cmpstr(profile_function_name(rig.profile, site), ==, "f");
}

static void test_a_huge_function_is_added_in_part(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    if (!scratch_needs_x86())
        return;
    const char *path = library_build("a.s",
                                     ".type f, @function\nf: .fill 200000, 1, 0x90\n"
                                     "hot: .fill 200000, 1, 0x90\n.size f, . - f\n",
                                     "");
    capture_add_function(rig.capture, rig_site_of(rig, path, "hot"));
    g_assert_cmpuint(rig.profile->sites->len, >, 8000);
    g_assert_cmpuint(rig.profile->sites->len, <=, 8192);
}

static void test_a_variable_is_found_past_the_file(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    if (!scratch_needs_x86())
        return;
    rig_map(rig, 1, build(), NULL);
    uint64_t inside = address_of("table") + (1 << 23);
    capture_add_variable(rig.capture, 1, inside);
    capture_add_variable(rig.capture, 1, inside + (1 << 24));

    const Region *region = profile_find_region(rig.profile, capture_space(rig.capture, 1), inside);
    g_assert_cmpstr(region->name, ==, "table");
    g_assert_cmphex(region->start, ==, address_of("table"));
    g_assert_cmpuint(rig.profile->regions->len, ==, 1);
}

static void assert_problem(const char *symfs, Mapping mapping, const char *problem)
{
    g_auto(Rig) rig = rig_offline(symfs, NULL);

    mapping.start = RIG_BASE;
    mapping.end = RIG_BASE + (1 << 20);
    mapping.executable = true;
    capture_map(rig.capture, 1, &mapping);

    SiteId site = capture_site(rig.capture, 1, address_of("f"));
    g_assert_cmpstr(rig_object(rig, site)->problem, ==, problem);
    rig_assert_text(rig, site, problem ? "" : "mov al, 0x41");
}

static void test_only_the_binary_that_ran_is_decoded(void)
{
    if (!scratch_needs_x86())
        return;
    const char *path = build();

    scratch_run("mkfifo fifo; mkdir -p root/opt; cp lib.so root/opt/x.so");
    assert_problem(NULL, (Mapping){ .path = path, .build_id = "ffff" }, "build id differs");
    assert_problem(NULL, (Mapping){ .path = path, .inode = 1 },
                   "no build id, and not the file that ran");
    assert_problem(NULL, (Mapping){ .path = scratch_path("fifo") }, "not an ELF binary");
    assert_problem(scratch_path("root"), (Mapping){ .path = "/opt/x.so", .inode = 1 }, NULL);
    assert_problem(NULL, (Mapping){ .path = "/no/x.so", .build_id = BUILD_ID }, "not found");
    scratch_run("d=.debug/.build-id/01/23456789abcdef; mkdir -p $d; cp lib.so $d/elf");
    assert_problem(NULL, (Mapping){ .path = "/no/x.so", .build_id = BUILD_ID }, NULL);
}

static void test_a_moved_kernel_is_found_in_vmlinux(void)
{
    if (!scratch_needs_x86())
        return;
    g_auto(Rig) rig = rig_offline(NULL, build());
    uint64_t text = 0xffffffff9a000000;

    capture_map(rig.capture, CAPTURE_KERNEL_PID,
                &(Mapping){ text - 0x1000, text + 0x1000, text, .path = "[kernel.kallsyms]f" });
    rig_assert_text(rig, capture_site(rig.capture, 1, text + 2), "call rsp");
}

static void test_one_warning_covers_many_objects(void)
{
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    profile_add_event(rig.profile, "cycles", EVENT_TIME);
    for (uint64_t i = 1; i <= 500; i++) {
        g_autofree char *path = g_strdup_printf("/no/%u", (unsigned)i);

        map(rig, 0x1000, 0x2000, path);
        profile_add_samples(rig.profile, (Sample){ .site = capture_site(rig.capture, 1, 0x1000) },
                            i, 1);
    }
    capture_finish(rig.capture);
    g_assert_cmpuint(rig.profile->warnings->len, ==, 1);
    g_assert_nonnull(strstr(rig.profile->warnings->pdata[0],
                            "/no/500, /no/499, /no/498 and 497 more (not found)"));
}

int main(int argc, char **argv)
{
    scratch_test_init(&argc, &argv);
    g_test_add_func("/capture/overlap", test_a_mapping_replaces_what_it_overlaps);
    g_test_add_func("/capture/fork-exec", test_a_fork_keeps_mappings_and_an_exec_drops_them);
    g_test_add_func("/capture/own-mappings", test_a_child_changes_only_its_own_mappings);
    g_test_add_func("/capture/limits", test_forks_are_free_and_mappings_limited);
    g_test_add_func("/capture/before", test_the_instruction_before_an_address);
    g_test_add_func("/capture/data-in-code", test_a_function_is_added_around_its_data);
    g_test_add_func("/capture/huge-function", test_a_huge_function_is_added_in_part);
    g_test_add_func("/capture/variable", test_a_variable_is_found_past_the_file);
    g_test_add_func("/capture/right-binary", test_only_the_binary_that_ran_is_decoded);
    g_test_add_func("/capture/kernel", test_a_moved_kernel_is_found_in_vmlinux);
    g_test_add_func("/capture/warning", test_one_warning_covers_many_objects);
    return g_test_run();
}
