#include "store/path.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "store/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *kind_of(mode_t mode)
{
    if (S_ISDIR(mode))
        return "a directory";
    return S_ISLNK(mode) ? "a symbolic link" : "a device, pipe or socket";
}

// Sets `*exists`, and refuses anything but a regular file.
static bool check_replaceable(const char *path, bool *exists, GError **error)
{
    struct stat status;

    *exists = lstat(path, &status) == 0;
    if (!*exists)
        return (errno == ENOENT && *path) || error_from_errno(error, "cannot write '%s'", path);
    return S_ISREG(status.st_mode) ||
           error_set(error, ERROR_FAILED, "cannot write %s: it is %s; name another file with -o",
                     path, kind_of(status.st_mode));
}

static char *old_path(const char *path)
{
    return g_strconcat(path, ".old", NULL);
}

static bool check_both(const char *path, GError **error)
{
    g_autofree char *old = old_path(path);
    bool exists;

    return check_replaceable(path, &exists, error) &&
           (!exists || check_replaceable(old, &exists, error));
}

int recording_path_open_draft(const char *path, char **draft, GError **error)
{
    g_autofree char *dir = g_path_get_dirname(path);

    if (!check_both(path, error))
        return -1;
    *draft = g_build_filename(dir, ".unskid-XXXXXX", NULL);

    int fd = g_mkstemp_full(*draft, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        error_from_errno(error, "cannot write %s", path);
    return fd;
}

bool recording_path_install(const char *draft, const char *path, GError **error)
{
    g_autofree char *old = old_path(path);

    if (rename(path, old) != 0 && errno != ENOENT)
        return error_from_errno(error, "cannot rename %s to %s", path, old);
    return rename(draft, path) == 0 || error_from_errno(error, "cannot write %s", path);
}

static bool names_file(const char *path, const struct stat *file)
{
    struct stat named;

    return path && !stat(path, &named) && named.st_dev == file->st_dev &&
           named.st_ino == file->st_ino;
}

// Whatever has taken its name is someone else's, and stays. `fd` becomes the copy.
static bool write_again(int fd, off_t size, char **path, GError **error)
{
    g_autofree char *name = g_strdup(*path);
    g_auto(Descriptor) copy = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    off_t done = 0;

    if (copy < 0 && errno == EEXIST) {
        g_free(name);
        name = g_strconcat(*path, ".XXXXXX", NULL);
        copy = g_mkstemp_full(name, O_RDWR | O_CLOEXEC, 0600);
    }
    while (copy >= 0 && done < size && sendfile(copy, fd, &done, (size_t)(size - done)) > 0)
        continue;
    if (done < size || dup3(copy, fd, O_CLOEXEC) < 0) {
        error_from_errno(error, "%s was deleted while the program ran, and cannot be written again",
                         *path);
        if (copy >= 0)
            unlink(name);
        return false;
    }
    g_free(*path);
    *path = g_steal_pointer(&name);
    return true;
}

bool recording_path_follow(int fd, char **path, GError **error)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *moved = g_file_read_link(link, NULL);
    struct stat file;

    if (fstat(fd, &file))
        return error_from_errno(error, "cannot write %s", *path);
    if (names_file(*path, &file))
        return true;
    if (!names_file(moved, &file))
        return write_again(fd, file.st_size, path, error);
    g_free(*path);
    *path = g_steal_pointer(&moved);
    return true;
}

// In a folder such as /tmp, only its owner may rename a file.
static bool check_ours(const char *path, GError **error)
{
    g_autofree char *dir = g_path_get_dirname(path);
    struct stat file, folder;
    uid_t user = geteuid();

    if (!user || lstat(path, &file) != 0 || stat(dir, &folder) != 0 ||
        !(folder.st_mode & S_ISVTX) || file.st_uid == user || folder.st_uid == user)
        return true;
    return error_set(error, ERROR_REFUSED,
                     "cannot replace %s: it is another user's; name another file with -o", path);
}

bool recording_check_path(const char *path, GError **error)
{
    g_autofree char *draft = NULL;
    int fd = recording_path_open_draft(path, &draft, error);

    if (fd < 0)
        return false;
    close(fd);
    unlink(draft);
    return check_ours(path, error);
}
