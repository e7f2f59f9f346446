#include "record/counting/inherited.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int fd;
    off_t position;
    struct stat status;
} InputFile;

struct Inherited {
    GArray *files;  // InputFile
    char *obstacle; // the first that was plain before any run, or NULL
};

static char *name_descriptor(int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    g_autofree char *name = fd ? g_strdup_printf("descriptor %d", fd) : g_strdup("standard input");

    return path && *path == '/' ? g_strdup_printf("%s (%s)", name, path) : g_steal_pointer(&name);
}

static char *describe_descriptor(int fd, bool written)
{
    g_autofree char *name = name_descriptor(fd);

    if (written)
        return g_strdup_printf("%s is open for writing, so its output would be repeated; if the "
                               "program does not need it, close it with %d>&-",
                               name, fd);
    return g_strdup_printf("%s is a pipe or other stream, which can be read only once; give the "
                           "program a file instead",
                           name);
}

// Standard input may be a pipe, because rerun.h keeps a copy of it.
static void add_descriptor(Inherited *inherited, int fd)
{
    InputFile file = { .fd = fd, .position = lseek(fd, 0, SEEK_CUR) };
    int flags = fcntl(fd, F_GETFL);
    bool written = fd != STDIN_FILENO && (flags & O_ACCMODE) != O_RDONLY;

    if (fd == STDOUT_FILENO || fd == STDERR_FILENO || fcntl(fd, F_GETFD) & FD_CLOEXEC ||
        flags & O_PATH || fstat(fd, &file.status) || S_ISCHR(file.status.st_mode))
        return;
    if (!written && file.position >= 0)
        g_array_append_val(inherited->files, file);
    else if (fd != STDIN_FILENO && !inherited->obstacle)
        inherited->obstacle = describe_descriptor(fd, written);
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

// A second run would wait for ever for the pipe's other end.
static void check_argument(Inherited *inherited, const char *path)
{
    struct stat file;

    if (!inherited->obstacle && !stat(path, &file) && S_ISFIFO(file.st_mode) &&
        !is_standard_stream(&file))
        inherited->obstacle = g_strdup_printf(
            "%s is a named pipe, which can be used only once; give the program a file instead",
            path);
}

Inherited *inherited_new(char *const *argv)
{
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    Inherited *inherited = g_new0(Inherited, 1);

    inherited->files = g_array_new(false, false, sizeof(InputFile));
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
    g_array_unref(inherited->files);
    g_free(inherited->obstacle);
    g_free(inherited);
}

static bool has_changed(const InputFile *file)
{
    struct stat now;

    return S_ISREG(file->status.st_mode) && !fstat(file->fd, &now) &&
           (now.st_size != file->status.st_size ||
            now.st_mtim.tv_sec != file->status.st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec);
}

char *inherited_find_obstacle(const Inherited *inherited)
{
    for (guint i = 0; !inherited->obstacle && i < inherited->files->len; i++) {
        const InputFile *file = &g_array_index(inherited->files, InputFile, i);

        if (has_changed(file)) {
            g_autofree char *name = name_descriptor(file->fd);

            return g_strdup_printf("%s has changed since the first run began", name);
        }
    }
    return g_strdup(inherited->obstacle);
}

void inherited_rewind(const Inherited *inherited)
{
    for (guint i = 0; i < inherited->files->len; i++) {
        const InputFile *file = &g_array_index(inherited->files, InputFile, i);

        lseek(file->fd, file->position, SEEK_SET);
    }
}
