#include "target/descriptors.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_named(int fd, const struct stat *open_file, const char *path)
{
    struct stat named;

    if (!g_strcmp0(path, "-"))
        return fd == STDOUT_FILENO;
    return path && !stat(path, &named) && named.st_dev == open_file->st_dev &&
           named.st_ino == open_file->st_ino;
}

// A standard stream's number stays in use, so that no file of unskid's gets it.
static void drop(int fd)
{
    int ends[2];

    if (fd > STDERR_FILENO) {
        close(fd);
    } else if (!pipe2(ends, O_CLOEXEC)) {
        dup2(ends[0], fd);
        close(ends[0]);
        close(ends[1]);
    }
}

// unskid opens all of its own descriptors to close on exec. A later run's output is discarded,
// unless it goes to a device.
void descriptors_drop(const char *recording_path, const char *report_path, bool runs_again)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int fd = (int)strtol(name, NULL, 10);
        struct stat file;

        if (fd == STDERR_FILENO || fcntl(fd, F_GETFD) & FD_CLOEXEC || fstat(fd, &file) ||
            is_named(fd, &file, recording_path) || is_named(fd, &file, report_path))
            continue;
        if (!runs_again || (fd == STDOUT_FILENO && !S_ISCHR(file.st_mode)))
            drop(fd);
    }
}
