#include "sandbox/replay/input.h"

#include "sandbox/replay_protocol.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

// The thread is stopped meanwhile, and a server has thousands. New ones get the lowest number free.
#define SCANNED_DESCRIPTORS 32

static gint64 field_of(const char *info, const char *name, unsigned base)
{
    const char *found = strstr(info, name);

    return found ? g_ascii_strtoll(found + strlen(name), NULL, base) : -1;
}

// -1 unless it is open for reading alone.
static gint64 reading_position(pid_t tid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fdinfo/%d", tid, fd), *info = NULL;

    if (!g_file_get_contents(path, &info, NULL, NULL) ||
        (field_of(info, "flags:", 8) & O_ACCMODE) != O_RDONLY)
        return -1;
    return field_of(info, "pos:", 10);
}

// To open a device or a pipe can change it. So can reading a file of /proc, whose size is 0.
static GBytes *read_ahead(pid_t tid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
    struct stat status;
    gint64 position =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? reading_position(tid, fd) : -1;
    int own = position > 0 && position < status.st_size
                  ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                  : -1;

    if (own < 0)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(REPLAY_INPUT_BYTES);
    ssize_t size = pread(own, bytes, REPLAY_INPUT_BYTES, position);

    close(own);
    return size > 0 ? g_bytes_new(bytes, (size_t)size) : NULL;
}

static void clear_file(void *file)
{
    g_bytes_unref(((InputFile *)file)->ahead);
}

GArray *input_files_of(pid_t tid)
{
    GArray *files = g_array_new(false, false, sizeof(InputFile));

    g_array_set_clear_func(files, clear_file);
    for (int fd = 0; fd < SCANNED_DESCRIPTORS && files->len < REPLAY_MAX_INPUTS; fd++) {
        InputFile file = { fd, read_ahead(tid, fd) };

        if (file.ahead)
            g_array_append_val(files, file);
    }
    return files;
}
