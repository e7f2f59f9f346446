#include "import/load.h"

#include "base/error.h"
#include "import/common/input.h"
#include "import/listing/listing.h"
#include "import/perfdata/perfdata.h"
#include "store/recording.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    const char *magic;
    const char *refusal;
} Foreign;

// Binary files that are handed over by mistake.
static const Foreign foreign_files[] = {
    { "\177ELF", "it is a program, not a profile; to profile it: unskid run -- PROGRAM" },
    { "\x1f\x8b", "it is compressed with gzip; unpack it first" },
    { "\x28\xb5\x2f\xfd", "it is compressed with zstd; unpack it first" },
    { "\3757zXZ", "it is compressed with xz; unpack it first" },
    { "BZh9", "it is compressed with bzip2; unpack it first" },
    { "PK\3\4", "it is a zip archive; unpack it first" },
};

static bool check_head(const GByteArray *head, GError **error)
{
    if (head->len == 0)
        return error_set(error, ERROR_BAD_INPUT, "it is empty");
    for (size_t i = 0; i < G_N_ELEMENTS(foreign_files); i++) {
        const Foreign *foreign = &foreign_files[i];
        size_t size = strlen(foreign->magic);

        if (head->len >= size && memcmp(head->data, foreign->magic, size) == 0)
            return error_set(error, ERROR_BAD_INPUT, "%s", foreign->refusal);
    }
    return true;
}

static Profile *load_recording(int fd, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, error);

    if (!file)
        return NULL;
    return recording_load(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), error);
}

// A recording or a perf.data file cannot be read from front to back, so one in a pipe is copied.
static Profile *load_whole_file(int fd, const GByteArray *head, const LoadOptions *options,
                                GError **error)
{
    g_auto(Descriptor) copy = -1;

    if (lseek(fd, 0, SEEK_CUR) != head->len) {
        fd = copy = input_spool(fd, head, error);
        if (copy < 0)
            return NULL;
    }
    return recording_has_magic(head->data, head->len)
               ? load_recording(fd, error)
               : perfdata_read_file(fd, NULL, options, error);
}

static Profile *load_listing(int fd, GByteArray *bytes, const LoadOptions *options, GError **error)
{
    if (!input_append(fd, bytes, LISTING_MAX_BYTES + 1, error))
        return NULL;

    Profile *profile = listing_read((char *)bytes->data, bytes->len, options->encoding, error);
    if (!profile && !options->encoding && memchr(bytes->data, '\0', bytes->len))
        g_prefix_error(error, "it is not a recording, perf.data or a listing: ");
    return profile;
}

static Profile *load_descriptor(int fd, const LoadOptions *options, GError **error)
{
    g_autoptr(GByteArray) head = g_byte_array_new();

    if (!input_append(fd, head, PERFDATA_HEAD_BYTES, error) || !check_head(head, error))
        return NULL;

    PerfdataForm form = perfdata_form_of(head->data, head->len);
    if (form == PERFDATA_STREAM)
        return perfdata_read_stream(fd, options, error);
    if (form == PERFDATA_FILE || recording_has_magic(head->data, head->len))
        return load_whole_file(fd, head, options, error);
    return load_listing(fd, head, options, error);
}

static Descriptor open_input(const char *path, GError **error)
{
    Descriptor fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        error_from_errno(error, "cannot open it");
    return fd;
}

static Profile *load_directory(const char *path, const LoadOptions *options, GError **error)
{
    g_autofree char *data_path = g_build_filename(path, "data", NULL);

    // A directory that we may not enter gets that reason, below.
    if (!g_file_test(data_path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0) {
        error_set(error, ERROR_BAD_INPUT, "it is a directory, and not one that perf record wrote");
        return NULL;
    }

    g_auto(Descriptor) fd = open_input(data_path, error);
    return fd < 0 ? NULL : perfdata_read_file(fd, path, options, error);
}

static Profile *load_path(const char *path, const LoadOptions *options, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return load_directory(path, options, error);

    g_auto(Descriptor) fd = open_input(path, error);
    return fd < 0 ? NULL : load_descriptor(fd, options, error);
}

// A mistyped path would otherwise show only as binaries that are not found.
static bool check_options(const LoadOptions *options, GError **error)
{
    if (options->symfs && !g_file_test(options->symfs, G_FILE_TEST_IS_DIR))
        return error_set(error, ERROR_BAD_INPUT, "--symfs %s: no such directory", options->symfs);
    if (options->vmlinux && access(options->vmlinux, R_OK) != 0)
        return error_from_errno(error, "--vmlinux %s", options->vmlinux);
    return true;
}

Profile *load_profile(const char *path, const LoadOptions *options, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");

    if (!check_options(options, error))
        return NULL;

    Profile *profile =
        is_stdin ? load_descriptor(STDIN_FILENO, options, error) : load_path(path, options, error);
    if (!profile)
        g_prefix_error(error, "%s: ", is_stdin ? "standard input" : path);
    return profile;
}
