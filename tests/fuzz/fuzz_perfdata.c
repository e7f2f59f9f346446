#include "fuzz/fuzz.h"
#include "import/common/input.h"
#include "import/perfdata/perfdata.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // The input names files, and none of this host's should be opened.
    const LoadOptions options = { .symfs = "/nonexistent" };
    g_auto(Descriptor) fd = memfd_create("perf.data", MFD_CLOEXEC);
    g_autoptr(GError) error = NULL;

    if (write(fd, data, size) != (ssize_t)size || lseek(fd, PERFDATA_HEAD_BYTES, SEEK_SET) < 0)
        g_error("cannot store the input");

    g_autoptr(Profile) profile = perfdata_form_of(data, size) == PERFDATA_STREAM
                                     ? perfdata_read_stream(fd, &options, &error)
                                     : perfdata_read_file(fd, NULL, &options, &error);
    g_assert_true(!profile != !error);
    return 0;
}
