#include "capture/subject.h"
#include "support/scratch.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096 };

static void remove_file(gpointer path)
{
    unlink(path);
    g_free(path);
}

// This process's own map file, with one function at `code`.
static const char *write_map(const uint8_t *code, const char *name)
{
    char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
    g_autofree char *text =
        g_strdup_printf("%" PRIxPTR " 10 %s\r\n1 1 cut sho", (uintptr_t)code, name);

    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    g_test_queue_destroy(remove_file, path);
    return path;
}

static uint8_t *generate(const char *bytes)
{
    char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    g_strlcpy(page, bytes, PAGE_BYTES);
    return (uint8_t *)page;
}

static void test_rewritten_code_gets_a_new_site(void)
{
    g_auto(Rig) rig = rig_live();
    uint8_t *code = generate("\x90");
    SiteId first = capture_site(rig.capture, getpid(), (uintptr_t)code);

    g_assert_cmpuint(capture_site(rig.capture, getpid(), (uintptr_t)code), ==, first);
    *code = 0xc3;
    rig_assert_text(rig, capture_site(rig.capture, getpid(), (uintptr_t)code), "ret");
    rig_assert_text(rig, first, "nop");
    g_assert_cmpint(rig_object(rig, first)->kind, ==, OBJECT_JIT);
}

static void test_a_name_written_at_exit_is_applied(void)
{
    g_auto(Rig) rig = rig_live();
    uint8_t *code = generate("\x90");
    SiteId site = capture_site(rig.capture, getpid(), (uintptr_t)code);

    write_map(code, "int Hot.loop(int)");
    capture_exit(rig.capture, getpid());
    capture_finish(rig.capture);
    g_assert_cmpstr(profile_function_name(rig.profile, site), ==, "int Hot.loop(int)");
}

static void assert_name(const uint8_t *code, const char *name)
{
    g_auto(Rig) rig = rig_live();
    SiteId site = capture_site(rig.capture, getpid(), (uintptr_t)code);

    g_assert_cmpstr(profile_function_name(rig.profile, site), ==, name);
}

static void test_a_stale_or_foreign_map_is_ignored(void)
{
    uint8_t *code = generate("\x90");
    const char *path = write_map(code, "fresh");
    g_autofree char *backdate = g_strconcat("touch -d '-1 day' ", path, NULL);

    assert_name(code, "fresh");
    scratch_run(backdate);
    assert_name(code, NULL);
    if (geteuid() == 0 && chown(write_map(code, "planted"), 65534, 65534) == 0)
        assert_name(code, NULL);
}

typedef struct {
    uint32_t type, size;
    uint64_t time, task, virtual_addr, code_addr, code_size, index;
    char name[4];
    uint8_t code[4];
} LoadRecord;

static void test_a_dump_gives_code_unless_it_was_replaced(void)
{
    const struct {
        uint32_t header[10];
        LoadRecord loads[3];
    } dump = { { 0x4a695444, 1, 40 },
               { { 0, 64, 0, 0, 0, 0x5000, 4, 0, "one", { 0x90, 0xc3 } },
                 { 0, 64, 0, 0, 0, 0x5010, 4, 1, "old", { 0xc3 } },
                 { 0, 64, 0, 0, 0, 0x500e, 4, 2, "new", { 0x90, 0x90, 0x90 } } } };
    const char *path = scratch_path("jit-7.dump");
    g_auto(Rig) rig = rig_offline(NULL, NULL);

    g_file_set_contents(path, (const char *)&dump, sizeof dump, NULL);
    rig_map(rig, RIG_PID, path, NULL);
    capture_map(rig.capture, RIG_PID,
                &(Mapping){ 0x5000, 0x6000, 0, "//anon", .executable = true });
    rig_assert_text(rig, capture_site(rig.capture, RIG_PID, 0x5001), "ret");
    rig_assert_text(rig, capture_site(rig.capture, RIG_PID, 0x5010), "");
    g_assert_cmpstr(profile_function_name(rig.profile, 0), ==, "one");
    g_assert_cmpstr(profile_function_name(rig.profile, 1), ==, "new");
}

int main(int argc, char **argv)
{
    scratch_test_init(&argc, &argv);
    g_test_add_func("/jit/rewritten", test_rewritten_code_gets_a_new_site);
    g_test_add_func("/jit/late-name", test_a_name_written_at_exit_is_applied);
    g_test_add_func("/jit/stale-map", test_a_stale_or_foreign_map_is_ignored);
    g_test_add_func("/jit/dump", test_a_dump_gives_code_unless_it_was_replaced);
    return g_test_run();
}
