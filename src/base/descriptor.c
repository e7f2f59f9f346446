#include "base/descriptor.h"

#include <fcntl.h>
#include <unistd.h>

void descriptor_close(Descriptor fd)
{
    close(fd);
}

Descriptor descriptor_open_temporary(GError **error)
{
    g_autofree char *path = NULL;
    Descriptor fd = g_file_open_tmp("unskid-XXXXXX", &path, error);

    if (fd >= 0) {
        unlink(path);
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    return fd;
}
