#include "import/common/input.h"

#include "base/error.h"

#include <errno.h>
#include <unistd.h>

#define CHUNK_BYTES (64u << 10)

ssize_t input_read(int fd, void *buffer, size_t size, GError **error)
{
    size_t done = 0;

    while (done < size) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)buffer + done, size - done));

        if (count < 0) {
            error_from_errno(error, "cannot read it");
            return -1;
        }
        if (count == 0)
            break;
        done += (size_t)count;
    }
    return (ssize_t)done;
}

bool input_append(int fd, GByteArray *bytes, size_t most, GError **error)
{
    uint8_t chunk[CHUNK_BYTES];

    while (bytes->len < most) {
        ssize_t count = input_read(fd, chunk, MIN(sizeof chunk, most - bytes->len), error);

        if (count <= 0)
            return count == 0;
        g_byte_array_append(bytes, chunk, (guint)count);
    }
    return true;
}

static bool write_all(int fd, const uint8_t *bytes, size_t size, GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes + done, size - done));

        if (count < 0)
            return error_from_errno(error, "cannot copy it to %s", g_get_tmp_dir());
        done += (size_t)count;
    }
    return true;
}

static bool copy_rest(int from, int to, GError **error)
{
    uint8_t chunk[CHUNK_BYTES];
    ssize_t count;

    while ((count = input_read(from, chunk, sizeof chunk, error)) > 0)
        if (!write_all(to, chunk, (size_t)count, error))
            return false;
    return count == 0;
}

Descriptor input_spool(int fd, const GByteArray *head, GError **error)
{
    g_auto(Descriptor) copy = descriptor_open_temporary(error);

    if (copy < 0 || !write_all(copy, head->data, head->len, error) || !copy_rest(fd, copy, error))
        return -1;
    return g_steal_fd(&copy);
}
