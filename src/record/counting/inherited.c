#include "record/counting/inherited.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

// One descriptor, as it was before the first run.
typedef struct {
    int fd;
    bool writable;
    struct stat status;
    off_t position;    // of a file; -1 for a pipe
    Descriptor events; // for a pipe, an inotify queue of its reads or writes; else -1
    int waiting_bytes; // in a pipe
} OpenFile;

struct Inherited {
    GArray *files;  // OpenFile
    char *obstacle; // the first that was plain before any run, or NULL
};

static char *name_descriptor(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    g_autofree char *name = fd ? g_strdup_printf("descriptor %d", fd) : g_strdup("standard input");

    return path && *path == '/' ? g_strdup_printf("%s (%s)", name, path) : g_steal_pointer(&name);
}

static int waiting_bytes(int fd)
{
    int count = 0;

    ioctl(fd, FIONREAD, &count);
    return count;
}

static bool watch_pipe(OpenFile *file, int access_mode)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file->fd);
    uint32_t mask = (file->writable ? IN_MODIFY : 0) | (access_mode == O_WRONLY ? 0 : IN_ACCESS);

    file->waiting_bytes = waiting_bytes(file->fd);
    file->events = inotify_init1(IN_CLOEXEC);
    return file->events >= 0 && inotify_add_watch(file->events, link, mask) >= 0;
}

// Standard input may be a pipe or a socket, because rerun.h keeps a copy of it.
static void add_descriptor(Inherited *inherited, int fd)
{
    int flags = fcntl(fd, F_GETFL);
    OpenFile file = { fd, (flags & O_ACCMODE) != O_RDONLY, .position = lseek(fd, 0, SEEK_CUR),
                      .events = -1 };

    if (fd == STDOUT_FILENO || fd == STDERR_FILENO || (fd == STDIN_FILENO && file.position < 0) ||
        fcntl(fd, F_GETFD) & FD_CLOEXEC || flags & O_PATH || fstat(fd, &file.status) ||
        S_ISCHR(file.status.st_mode))
        return;
    bool is_watched = S_ISFIFO(file.status.st_mode)
                          ? watch_pipe(&file, flags & O_ACCMODE)
                          : S_ISREG(file.status.st_mode) || S_ISDIR(file.status.st_mode);
    if (!is_watched && fd != STDIN_FILENO && !inherited->obstacle)
        inherited->obstacle = g_strdup_printf(
            "descriptor %d is a socket or the like, which cannot be replayed; if the program does "
            "not need it, close it with %d>&-",
            fd, fd);
    g_array_append_val(inherited->files, file);
}

// As /dev/stdin is.
static bool is_standard_stream(const struct stat *file)
{
    struct stat stream;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (!fstat(fd, &stream) && stream.st_dev == file->st_dev && stream.st_ino == file->st_ino)
            return true;
    return false;
}

// A second run would find it empty, or wait for ever for its other end.
static void check_argument(Inherited *inherited, const char *path)
{
    struct stat file;

    if (!inherited->obstacle && !stat(path, &file) && S_ISFIFO(file.st_mode) &&
        !is_standard_stream(&file))
        inherited->obstacle = g_strdup_printf(
            "%s is a pipe, which can be used only once; give the program a file instead", path);
}

Inherited *inherited_new(char *const *argv)
{
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    Inherited *inherited = g_new0(Inherited, 1);

    inherited->files = g_array_new(false, false, sizeof(OpenFile));
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));)
        add_descriptor(inherited, (int)strtol(name, NULL, 10));
    for (; *argv; argv++) {
        const char *equals = strchr(*argv, '=');

        check_argument(inherited, *argv);
        if (equals)
            check_argument(inherited, equals + 1);
    }
    return inherited;
}

void inherited_free(Inherited *inherited)
{
    for (guint i = 0; i < inherited->files->len; i++)
        if (g_array_index(inherited->files, OpenFile, i).events >= 0)
            close(g_array_index(inherited->files, OpenFile, i).events);
    g_array_unref(inherited->files);
    g_free(inherited->obstacle);
    g_free(inherited);
}

static bool has_changed(const OpenFile *file)
{
    struct stat now;

    return S_ISREG(file->status.st_mode) && !fstat(file->fd, &now) &&
           (now.st_size != file->status.st_size ||
            now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec);
}

// Before Linux 6.5, splice() gives no event. It mostly changes what is waiting, though.
static bool pipe_was_used(const OpenFile *file)
{
    return file->events >= 0 && (poll(&(struct pollfd){ file->events, POLLIN, 0 }, 1, 0) != 0 ||
                                 waiting_bytes(file->fd) != file->waiting_bytes);
}

static char *describe_use(const OpenFile *file)
{
    g_autofree char *name = name_descriptor(file->fd);

    if (file->writable)
        return g_strdup_printf("%s was written to, and that would be repeated", name);
    if (file->events >= 0)
        return g_strdup_printf(
            "%s is a pipe, which can be read only once; give the program a file instead", name);
    return g_strdup_printf("%s has changed since the first run began", name);
}

char *inherited_find_obstacle(const Inherited *inherited)
{
    for (guint i = 0; !inherited->obstacle && i < inherited->files->len; i++) {
        const OpenFile *file = &g_array_index(inherited->files, OpenFile, i);

        if (has_changed(file) || pipe_was_used(file))
            return describe_use(file);
    }
    return g_strdup(inherited->obstacle);
}

void inherited_rewind(const Inherited *inherited)
{
    for (guint i = 0; i < inherited->files->len; i++) {
        const OpenFile *file = &g_array_index(inherited->files, OpenFile, i);

        if (file->position >= 0)
            lseek(file->fd, file->position, SEEK_SET);
    }
}
