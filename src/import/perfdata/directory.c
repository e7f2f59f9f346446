#include "import/perfdata/directory.h"

#include "base/compare.h"
#include "base/error.h"
#include "import/common/input.h"

#include <fcntl.h>

#define MAX_FILES 1000u

typedef struct {
    Descriptor fd;
    PerfdataStream *stream;
    Cursor record; // its next
    uint64_t time_ns;
    bool taken; // `record` has been handed out, or none has been read yet
} Part;

struct PerfdataDirectory {
    const PerfEvents *events;
    GSequence *parts; // those not at their ends, earliest first
    StreamStatus ending;
};

static void part_free(gpointer data)
{
    Part *part = data;

    perfdata_stream_free(part->stream);
    descriptor_close(part->fd);
    g_free(part);
}

void perfdata_directory_free(PerfdataDirectory *directory)
{
    g_sequence_free(directory->parts);
    g_free(directory);
}

static void add_part(PerfdataDirectory *directory, Descriptor fd)
{
    Part part = { .fd = fd, .stream = perfdata_stream_new(fd, STREAM_UNKNOWN_SIZE), .taken = true };

    g_sequence_append(directory->parts, g_memdup2(&part, sizeof part));
}

static bool open_part(PerfdataDirectory *directory, const char *folder, const char *name,
                      GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    if (!g_regex_match_simple("^data\\.[0-9]+$", name, G_REGEX_RAW, 0) ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return true;
    if (g_sequence_get_length(directory->parts) == MAX_FILES)
        return error_set(error, ERROR_BAD_INPUT, "it has more than the limit of %u data files",
                         MAX_FILES);

    Descriptor fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(error, "cannot open %s", name);
    add_part(directory, fd);
    return true;
}

PerfdataDirectory *perfdata_directory_open(const char *path, const PerfEvents *events,
                                           GError **error)
{
    g_autoptr(PerfdataDirectory) directory = g_new(PerfdataDirectory, 1);
    g_autoptr(GDir) entries = g_dir_open(path, 0, error);

    *directory = (PerfdataDirectory){ events, g_sequence_new(part_free), STREAM_END };
    if (!entries)
        return NULL;
    for (const char *name; (name = g_dir_read_name(entries));)
        if (!open_part(directory, path, name, error))
            return NULL;
    return g_steal_pointer(&directory);
}

// Parts that must first be read from come ahead of all others.
static int compare_parts(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    const Part *one = a, *other = b;

    if (one->taken != other->taken)
        return other->taken - one->taken;
    return compare_ids(one->time_ns, other->time_ns);
}

static bool advance(PerfdataDirectory *directory, GSequenceIter *place, GError **error)
{
    Part *part = g_sequence_get(place);
    StreamStatus status = perfdata_stream_next(part->stream, &part->record, error);

    if (status != STREAM_RECORD) {
        directory->ending = MAX(directory->ending, status);
        g_sequence_remove(place);
        return status != STREAM_FAILED;
    }

    PerfRecord record = perf_record_over(part->record.at, cursor_left(&part->record));
    part->taken = false;
    part->time_ns = perf_events_order_ns(directory->events, &record);
    g_sequence_sort_changed(place, compare_parts, NULL);
    return true;
}

StreamStatus perfdata_directory_next(PerfdataDirectory *directory, Cursor *record, GError **error)
{
    while (!g_sequence_is_empty(directory->parts)) {
        GSequenceIter *first = g_sequence_get_begin_iter(directory->parts);
        Part *part = g_sequence_get(first);

        if (!part->taken) {
            part->taken = true;
            *record = part->record;
            return STREAM_RECORD;
        }
        if (!advance(directory, first, error))
            break;
    }
    return directory->ending;
}
