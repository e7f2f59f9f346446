#include "cli/output.h"

#include "base/error.h"
#include "cli/terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

// The stream that `path` stands for, as /dev/stdout may; NULL if it is a file of its own.
static FILE *stream_of(const char *path, FILE *stream)
{
    FILE *standard[] = { stdout, stderr };
    struct stat named, open;

    if (!path)
        return stream;
    if (g_str_equal(path, "-"))
        return stdout;
    for (size_t i = 0; i < G_N_ELEMENTS(standard); i++)
        if (!stat(path, &named) && !fstat(fileno(standard[i]), &open) &&
            is_same_file(&named, &open))
            return standard[i];
    return NULL;
}

Display output_display(const char *path, FILE *stream)
{
    stream = stream_of(path, stream);
    return stream ? terminal_of(stream) : (Display){ 0 };
}

static bool names_input(const char *path, const char *input)
{
    g_autofree char *whole_path = g_canonicalize_filename(path, NULL);
    g_autofree char *whole_input = g_canonicalize_filename(input, NULL);
    struct stat one, other;

    return g_str_equal(whole_path, whole_input) ||
           (!stat(path, &one) && !stat(input, &other) && is_same_file(&one, &other));
}

bool output_check(const char *path, const char *input, GError **error)
{
    if (stream_of(path, stdout))
        return true;

    g_autofree char *folder = g_path_get_dirname(path);
    if (input && names_input(path, input))
        return error_set(error, ERROR_USAGE, "--output would replace the profile %s", input);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return error_set(error, ERROR_FAILED, "cannot write %s: it is a folder", path);
    if (access(path, W_OK) && (errno != ENOENT || access(folder, W_OK)))
        return error_from_errno(error, "cannot write %s", path);
    return true;
}

// A reader that has gone, as `head` does, wants no more: that is no failure.
static bool write_stream(FILE *stream, const char *name, const GString *content, GError **error)
{
    if ((fwrite(content->str, 1, content->len, stream) == content->len && !fflush(stream)) ||
        errno == EPIPE)
        return true;
    return error_from_errno(error, "cannot write %s", name);
}

static bool write_device(const char *path, const GString *content, GError **error)
{
    FILE *device = fopen(path, "we");

    if (!device)
        return error_from_errno(error, "cannot write %s", path);

    bool written = write_stream(device, path, content, error);
    fclose(device);
    return written;
}

// Follows a symbolic link, rather than putting the file in its place.
static bool replace_file(const char *path, mode_t mode, const GString *content, GError **error)
{
    g_autofree char *target = realpath(path, NULL);

    if (g_file_set_contents_full(target ? target : path, content->str, (gssize)content->len,
                                 G_FILE_SET_CONTENTS_CONSISTENT, (int)mode, error))
        return true;
    g_prefix_error(error, "cannot write %s: ", path);
    return false;
}

bool output_write(const char *path, FILE *stream, const GString *content, GError **error)
{
    struct stat existing;

    // It would end unskid with a status that is not its own, or the program's.
    signal(SIGPIPE, SIG_IGN);
    progress_status(terminal_progress(), "%s", "");
    stream = stream_of(path, stream);
    if (stream)
        return write_stream(stream, "the report", content, error);
    if (stat(path, &existing))
        return replace_file(path, DEFFILEMODE, content, error);
    if (S_ISREG(existing.st_mode))
        return replace_file(path, existing.st_mode & ACCESSPERMS, content, error);
    return write_device(path, content, error);
}
