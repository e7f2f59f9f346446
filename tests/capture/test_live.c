// The live process is this test, or a child of it.
#include "binary/library.h"
#include "capture/subject.h"
#include "support/scratch.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

// `outer` reaches `leaf` through libc and a signal, and `leaf` hands over its registers.
static const char nested_calls[] =
    "#include <signal.h>\n"
    "#include <stdlib.h>\n"
    "static void (*visit)(unsigned long *);\n"
    "static void leaf(int signal) {\n"
    "    unsigned long r[17] = { 0 };\n"
    "    __asm__ volatile(\"mov %%rbp,%0; mov %%rsp,%1; lea 0(%%rip),%2\"\n"
    "                     : \"=m\"(r[6]), \"=m\"(r[7]), \"=r\"(r[16]));\n"
    "    visit(r);\n"
    "}\n"
    "static int compare(const void *a, const void *b) { return raise(SIGUSR1) + 1; }\n"
    "int outer(void (*given)(unsigned long *)) {\n"
    "    char pair[2] = { 0 };\n"
    "    visit = given;\n"
    "    signal(SIGUSR1, leaf);\n"
    "    qsort(pair, 2, 1, compare);\n"
    "    return *pair;\n"
    "}\n";

static bool read_own(G_GNUC_UNUSED void *context, uint64_t runtime_addr, uint64_t *value)
{
    struct iovec to = { value, sizeof *value }, from = { (void *)runtime_addr, sizeof *value };

    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof *value;
}

static void check_callers(const Registers *registers)
{
    g_auto(Rig) rig = rig_live();
    g_autoptr(GString) names = g_string_new("");

    for (StackId id =
             capture_unwind(rig.capture, getpid(), registers, (MemoryReader){ read_own, NULL });
         id != NO_ID; id = profile_stack(rig.profile, id)->caller) {
        const char *name = profile_function_name(rig.profile, profile_stack(rig.profile, id)->call);

        g_string_append_printf(names, " %s ", name ? name : "?");
    }
    if (!g_pattern_match_simple("* compare * outer * main * _start ", names->str))
        g_test_fail_printf("the callers are%s", names->str);
}

static void test_unwinding_crosses_libraries_and_signals(gconstpointer flags)
{
    if (!scratch_needs_x86())
        return;
    void *library = dlopen(library_build("a.c", nested_calls, flags), RTLD_NOW);
    int (*outer)(void (*)(const Registers *)) = dlsym(library, "outer");

    g_assert_cmpint(outer(check_callers), ==, 0);
    signal(SIGUSR1, SIG_DFL);
    dlclose(library);
}

static void test_the_vdso_has_code(void)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *function = vdso ? dlsym(vdso, "__vdso_time") : NULL;
    g_auto(Rig) rig = rig_live();

    if (!function) {
        g_test_skip("this host has no x86-64 vDSO");
        return;
    }
    SiteId site = capture_site(rig.capture, getpid(), (uintptr_t)function);
    g_assert_cmpstr(rig_object(rig, site)->path, ==, "[vdso]");
    g_assert_cmpstr(profile_function_name(rig.profile, site), ==, "time");
    g_assert_cmpuint(profile_site(rig.profile, site)->length, >, 0);
}

static const char *build_returning(int number)
{
    g_autofree char *source = g_strdup_printf("int f(void) { return %d; }", number);

    return library_build("a.c", source, "-Wl,--build-id");
}

static void test_a_replaced_library_keeps_its_own_code(void)
{
    if (!scratch_needs_x86())
        return;
    g_auto(Rig) rig = rig_live();
    void *library = dlopen(build_returning(1), RTLD_NOW);

    build_returning(2);
    rig_assert_text(rig, capture_site(rig.capture, getpid(), (uintptr_t)dlsym(library, "f")),
                    "mov eax, 0x1");
    dlclose(library);
}

static void test_each_exec_of_a_path_gets_the_binary_of_its_time(void)
{
    if (!scratch_needs_x86())
        return;
    g_auto(Rig) rig = rig_live();
    const char *path = build_returning(1);
    g_autoptr(Binary) first = library_open(path);
    uint64_t runtime_addr = RIG_BASE + library_address(path, "f");

    rig_map(rig, RIG_PID, path, binary_build_id(first));
    build_returning(2);
    rig_map(rig, RIG_PID + 1, path, NULL);
    rig_map(rig, RIG_PID + 2, path, binary_build_id(first));
    rig_assert_text(rig, capture_site(rig.capture, RIG_PID, runtime_addr), "mov eax, 0x1");
    rig_assert_text(rig, capture_site(rig.capture, RIG_PID + 1, runtime_addr), "mov eax, 0x2");
    rig_assert_text(rig, capture_site(rig.capture, RIG_PID + 2, runtime_addr), "");
}

static void test_a_large_file_may_be_emptied_under_us(void)
{
    g_auto(Rig) rig = rig_live();
    const char *path = library_build("a.c", "char big[2 << 20] = { 1 }; void f(void) {}", "");
    uint64_t runtime_addr = RIG_BASE + library_address(path, "f");

    rig_map(rig, RIG_PID, path, NULL);
    scratch_run(": >lib.so");
    g_assert_cmpstr(rig_object(rig, capture_site(rig.capture, RIG_PID, runtime_addr))->problem, ==,
                    "changed since it ran");
}

static void test_copies_of_a_library_are_one_object(void)
{
    g_auto(Rig) rig = rig_live();
    const char *path = build_returning(1);
    SiteId site = rig_site_of(rig, path, "f");

    scratch_run("cp lib.so copy.so");
    g_assert_cmpuint(rig_site_of(rig, scratch_path("copy.so"), "f"), ==, site);
}

static int next_descriptor(void)
{
    int fd = dup(0);

    close(fd);
    return fd;
}

static void test_many_processes_hold_no_descriptors(void)
{
    g_auto(Rig) rig = rig_live();
    const char *path = build_returning(1);
    int before = next_descriptor();

    rig_site_of(rig, path, "f");
    for (int32_t i = 1; i <= 2000; i++)
        rig_map(rig, RIG_PID + i, path, NULL);
    g_assert_cmpint(next_descriptor(), ==, before);
}

// Each loads in/lib.so where only the calling process can see its debug file. NULL if refused.
typedef void *Loader(void);

static void *load_in_own_namespace(void)
{
    bool mounted = unshare(CLONE_NEWNS) == 0 &&
                   mount("", "/", "", MS_REC | MS_PRIVATE, NULL) == 0 &&
                   mount(scratch_path("in"), scratch_path("out"), "", MS_BIND, NULL) == 0;

    return mounted ? dlopen(scratch_path("out/lib.so"), RTLD_NOW) : NULL;
}

static void *load_in_a_chroot(void)
{
    return chroot(scratch_path("in")) == 0 ? dlopen("/lib.so", RTLD_NOW) : NULL;
}

// Sends the address of f, or 0, and waits to be killed.
static void serve_address(Loader *load, int fd)
{
    void *library = load(), *function = library ? dlsym(library, "f") : NULL;

    if (write(fd, &function, sizeof function) > 0)
        pause();
    _exit(0);
}

static void test_a_confined_process_has_its_own_files(gconstpointer load)
{
    g_auto(Rig) rig = rig_live();
    uint64_t runtime_addr = 0;
    int ends[2];

    library_build("a.c", "\n\nint f(void) { return 1; }", "");
    scratch_run("mkdir -p in out; objcopy --only-keep-debug lib.so in/lib.debug; strip lib.so;"
                "objcopy --add-gnu-debuglink=in/lib.debug lib.so in/lib.so; cp /bin/sh out/lib.so");
    g_assert_cmpint(pipe(ends), ==, 0);
    pid_t child = fork();
    if (!child)
        serve_address(load, ends[1]);
    if (read(ends[0], &runtime_addr, sizeof runtime_addr) > 0 && runtime_addr)
        capture_site(rig.capture, child, runtime_addr);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    if (!runtime_addr) {
        g_test_skip("this host refuses to confine a process");
        return;
    }
    FrameId frame = profile_site(rig.profile, 0)->frame;
    g_assert_cmpuint(frame, !=, NO_ID);
    g_assert_cmpuint(profile_frame(rig.profile, frame)->line, ==, 3);
}

int main(int argc, char **argv)
{
    scratch_test_init(&argc, &argv);
    g_test_add_data_func("/live/unwind/eh-frame", "", test_unwinding_crosses_libraries_and_signals);
    g_test_add_data_func("/live/unwind/debug-frame", "-fno-asynchronous-unwind-tables",
                         test_unwinding_crosses_libraries_and_signals);
    g_test_add_data_func("/live/unwind/frame-pointers",
                         "-g0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer",
                         test_unwinding_crosses_libraries_and_signals);
    g_test_add_func("/live/vdso", test_the_vdso_has_code);
    g_test_add_func("/live/replaced", test_a_replaced_library_keeps_its_own_code);
    g_test_add_func("/live/two-execs", test_each_exec_of_a_path_gets_the_binary_of_its_time);
    g_test_add_func("/live/emptied", test_a_large_file_may_be_emptied_under_us);
    g_test_add_func("/live/copies", test_copies_of_a_library_are_one_object);
    g_test_add_func("/live/descriptors", test_many_processes_hold_no_descriptors);
    g_test_add_data_func("/live/namespace", load_in_own_namespace,
                         test_a_confined_process_has_its_own_files);
    g_test_add_data_func("/live/chroot", load_in_a_chroot,
                         test_a_confined_process_has_its_own_files);
    return g_test_run();
}
