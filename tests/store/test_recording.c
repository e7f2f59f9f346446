#include "store/made_up.h"
#include "store/recording.h"
#include "support/scratch.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { SAMPLES_PER_ROUND = 5000, SITES_PER_ROUND = 700 };

static Profile *load(const char *path)
{
    g_autoptr(GError) error = NULL;
    Profile *profile = made_up_load(path, &error);

    g_assert_no_error(error);
    return profile;
}

static void assert_same_rows(const GArray *a, const GArray *b, size_t row_size)
{
    g_assert_cmpuint(a->len, ==, b->len);
    g_assert_true(memcmp(a->data, b->data, a->len * row_size) == 0);
}

static void assert_same_windows(const Window *a, const Window *b)
{
    g_assert_true(memcmp(&a->time_ns, &b->time_ns, 3 * sizeof a->time_ns) == 0);
    g_assert_true(a->space == b->space && a->stack == b->stack && a->end == b->end);
    g_assert_true(a->step_count == b->step_count && a->syscall == b->syscall);
    g_assert_true(a->trace ? g_bytes_equal(a->trace, b->trace) : !b->trace);
}

static void assert_made_up_types(const Profile *read)
{
    const SiteOperand *operand = &g_array_index(read->operands, SiteOperand, 0);
    const Type *pair = types_get(&read->types, operand->type);
    const Field *first = types_field(&read->types, pair, 0), *second = first + 1;

    g_assert_true(operand->site == 0 && operand->stride == 8 && !operand->via);
    g_assert_cmpstr(operand->variable, ==, "each");
    g_assert_cmpstr(pair->name, ==, "pair");
    g_assert_true(pair->size == 24 && pair->kind == TYPE_STRUCT && pair->field_count == 2);
    g_assert_cmpuint(types_get(&read->types, first->type)->element, ==, second->type);
    g_assert_cmpstr(second->name, ==, "second");
    g_assert_true(second->offset == 16 && second->size == 1 && second->bits == 3);
    g_assert_cmpuint(g_array_index(read->allocations, Allocation, 0).type, ==, operand->type);
}

static void test_every_table_comes_back(void)
{
    const char *path = scratch_path("all.data");
    g_autoptr(Profile) written = made_up_profile();
    written->run.finished = true;
    recording_close(recording_create(path, written, NULL));
    g_autoptr(Profile) read = load(path);

    g_assert_cmpstr(read->run.command, ==, "made-up 'a b'");
    g_assert_true(read->run.wall_ns == 1234 && read->run.wait_status == -1 && !read->run.program);
    g_assert_cmpfloat(g_array_index(read->paces, Pace, 0).per_ns, ==, -0.25);
    g_assert_cmpfloat(g_array_index(read->timings, InsnTiming, 0).cycles, ==, 18.5);
    g_assert_cmpstr(g_array_index(read->kernel_samples, KernelSamples, 0).function, ==, "vfs_read");
    g_assert_cmpuint(g_array_index(read->thread_io, ThreadIo, 0).counts.written_bytes, ==, 4);
    g_assert_true(read->calibrated && read->machine.clock_ghz == 2.5);
    g_assert_cmpuint(read->warnings->len, ==, 1);
    g_assert_cmpstr(read->warnings->pdata[0], ==, "100% made up.");
    g_assert_cmpstr(profile_site_text(read, 0, SYNTAX_INTEL).text, ==,
                    profile_site_text(written, 0, SYNTAX_INTEL).text);
    g_assert_cmpstr(profile_function_name(read, 2), ==, "f");
    g_assert_cmpuint(profile_find_site(read, 0, UINT64_MAX), ==, 3);
    g_assert_cmpuint(profile_frame(read, profile_site(read, 0)->frame)->inlined_at, ==, 0);
    g_assert_cmpstr(profile_source_text(read, 0, 3), ==, profile_source_text(written, 0, 3));
    g_assert_cmpstr(profile_file(read, 0)->sha256, ==, "ab12");
    g_assert_cmpstr(profile_find_region(read, 7, UINT64_MAX - 1)->name, ==, "table");
    assert_made_up_types(read);
    assert_same_rows(read->stacks, written->stacks, sizeof(Stack));
    assert_same_windows(profile_window(read, 0), profile_window(written, 0));
    assert_same_windows(profile_window(read, 1), profile_window(written, 1));
}

static void test_samples_are_tallied_and_changed_rows_rewritten(void)
{
    const char *path = scratch_path("changes.data");
    g_autoptr(Profile) written = made_up_profile();
    g_autoptr(RecordingWriter) writer = recording_create(path, written, NULL);
    Sample common = { 0, 0, 2, 1, SAMPLE_FAULT };

    for (uint64_t i = 0; i < 10000; i++)
        recording_add_sample(writer, common, i * 250000, 3);
    recording_add_sample(writer, (Sample){ 0, NO_ID, 3, NO_ID, SAMPLE_KERNEL }, 5,
                         UINT64_C(1) << 40);
    profile_thread(written, 0)->name = profile_intern(written, "renamed");
    profile_site(written, 3)->function = 0;
    g_assert_true(recording_flush(writer, NULL));

    g_autoptr(Profile) read = load(path);
    const Tally *first = read->tallies->pdata[0], *second = read->tallies->pdata[1];
    g_assert_true(memcmp(&first->sample, &common, sizeof common) == 0);
    g_assert_true(first->count == 10000 && first->weight == 30000);
    g_assert_true(second->sample.thread == NO_ID && second->weight == 0x1p40);
    g_assert_cmpuint(profile_event(read, 0)->samples, ==, 10001);
    g_assert_cmpstr(profile_thread(read, 0)->name, ==, "renamed");
    g_assert_cmpstr(profile_function_name(read, 3), ==, "f");
    g_assert_nonnull(strstr(read->warnings->pdata[1], "unfinished"));
}

static bool write_round(RecordingWriter *writer, Profile *profile, GError **error)
{
    for (unsigned i = 0; i < SITES_PER_ROUND; i++)
        profile_add_site(profile, (Site){ profile->sites->len, 0, 0, NO_ID, 1, { 0x90 } });
    for (unsigned i = 0; i < SAMPLES_PER_ROUND; i++)
        recording_add_sample(writer, (Sample){ .site = profile->sites->len - 1 - i % 99 }, i, 1);
    profile->run.cpu_ns++;
    return recording_flush(writer, error);
}

// Returns how many rounds the file holds, each of them whole.
static uint64_t whole_rounds(const char *path)
{
    g_autoptr(Profile) profile = load(path);

    g_assert_cmpuint(profile_event(profile, 0)->samples, ==,
                     profile->run.cpu_ns * SAMPLES_PER_ROUND);
    g_assert_cmpuint(profile->sites->len, ==, 4 + profile->run.cpu_ns * SITES_PER_ROUND);
    return profile->run.cpu_ns;
}

static void write_while_traced(const char *path, unsigned rounds)
{
    Profile *profile = made_up_profile();
    RecordingWriter *writer = recording_create(path, profile, NULL);

    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
        _exit(1);
    raise(SIGSTOP);
    while (rounds--)
        write_round(writer, profile, NULL);
    _exit(0);
}

// At each of the writer's system calls, the file is what a SIGKILL would leave.
static void test_the_file_opens_at_every_moment(void)
{
    const char *path = scratch_path("stepped.data");
    uint64_t rounds = 0, stops = 0;
    pid_t child = fork();
    int status;

    if (!child)
        write_while_traced(path, 3);
    for (; waitpid(child, &status, 0) == child && WIFSTOPPED(status); stops++) {
        uint64_t now = whole_rounds(path);

        g_assert_true(now == rounds || now == rounds + 1);
        rounds = now;
        ptrace(PTRACE_SYSCALL, child, NULL, NULL);
    }
    if (!stops)
        g_test_skip("this host refuses ptrace");
    else
        g_assert_cmpuint(rounds, ==, 3);
}

static void test_a_full_disk_keeps_what_was_flushed(void)
{
    const char *path = scratch_path("full.data");
    g_autoptr(Profile) profile = made_up_profile();
    g_autoptr(RecordingWriter) writer = recording_create(path, profile, NULL);
    g_autoptr(GError) error = NULL;
    struct rlimit before;
    uint64_t flushed = 0;
    struct stat file;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    g_assert_cmpint(stat(path, &file), ==, 0);
    // There is room for some rounds, and the limit falls within a page.
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ (rlim_t)file.st_size + 150001, before.rlim_max });
    while (write_round(writer, profile, &error))
        flushed++;
    setrlimit(RLIMIT_FSIZE, &before);
    g_assert_true(g_str_has_suffix(
        error->message, "full.data: File too large; raise the limit that 'ulimit -f' sets"));
    g_assert_false(write_round(writer, profile, NULL));
    g_assert_cmpuint(flushed, >, 0);
    g_assert_cmpuint(whole_rounds(path), ==, flushed);
}

static void test_an_earlier_file_is_kept(void)
{
    const char *path = scratch_path("twice.data"), *old = scratch_path("twice.data.old");
    g_autoptr(Profile) profile = made_up_profile();
    g_autofree char *kept = NULL;
    struct stat status;

    g_file_set_contents(path, "earlier", -1, NULL);
    g_assert_true(recording_check_path(path, NULL));
    g_assert_false(g_file_test(old, G_FILE_TEST_EXISTS));
    recording_close(recording_create(path, profile, NULL));
    g_file_get_contents(old, &kept, NULL, NULL);
    g_assert_cmpstr(kept, ==, "earlier");
    g_assert_true(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
}

static void assert_refused(const char *name, const char *reason)
{
    const char *path = scratch_path(name);
    g_autoptr(Profile) profile = made_up_profile();
    g_autoptr(GError) error = NULL;

    g_assert_false(recording_check_path(path, &error));
    g_assert_nonnull(strstr(error->message, reason));
    g_assert_null(recording_create(path, profile, NULL));
}

static void test_only_a_regular_file_is_replaced(void)
{
    const char *fifo = scratch_path("fifo"), *link = scratch_path("link");
    const char *file = scratch_path("file"), *old = scratch_path("file.old");

    g_assert_true(mkfifo(fifo, 0600) == 0 && symlink("fifo", link) == 0 && mkdir(old, 0700) == 0);
    g_file_set_contents(file, "", 0, NULL);
    assert_refused("fifo", "device, pipe or socket");
    assert_refused("link", "symbolic link");
    assert_refused("file", "file.old: it is a directory");
    assert_refused("no/such/folder", "No such file or directory");
}

int main(int argc, char **argv)
{
    scratch_test_init(&argc, &argv);
    g_test_add_func("/recording/every-table", test_every_table_comes_back);
    g_test_add_func("/recording/changes", test_samples_are_tallied_and_changed_rows_rewritten);
    g_test_add_func("/recording/every-moment", test_the_file_opens_at_every_moment);
    g_test_add_func("/recording/full-disk", test_a_full_disk_keeps_what_was_flushed);
    g_test_add_func("/recording/earlier-file", test_an_earlier_file_is_kept);
    g_test_add_func("/recording/regular-only", test_only_a_regular_file_is_replaced);
    return g_test_run();
}
