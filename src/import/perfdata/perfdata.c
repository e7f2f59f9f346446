#include "import/perfdata/perfdata.h"

#include "base/error.h"
#include "base/units.h"
#include "import/perfdata/code.h"
#include "import/perfdata/directory.h"
#include "import/perfdata/header.h"

#include <unistd.h>

#define MAGIC_BYTES 8
#define DIRECTORY_ROUND_BYTES (256u << 10)
#define PROGRESS_BYTES (16u << 20)

typedef struct {
    const char *magic;
    const char *refusal; // NULL if it can be read
} Version;

static const Version versions[] = {
    { "PERFILE2", NULL },
    { "2ELIFREP", "it was recorded on a big-endian machine, and unskid reads only x86 code; "
                  "`perf report` can read it" },
    { "PERFFILE", "it is in the format of perf before version 3.4; record it with a newer perf" },
};

typedef struct {
    Profile *profile;
    Capture *capture;
    PerfFeed *feed;
    PerfdataMeta meta;
    const LoadOptions *options;
    uint64_t bytes_read;
    bool is_incomplete; // perf did not finish it, or it ends early
} PerfDataReader;

static const Version *version_of(const void *head, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(versions) && size >= MAGIC_BYTES; i++)
        if (memcmp(head, versions[i].magic, MAGIC_BYTES) == 0)
            return &versions[i];
    return NULL;
}

PerfdataForm perfdata_form_of(const void *head, size_t size)
{
    const Version *version = version_of(head, size);
    Cursor cursor = cursor_over(head, size);

    if (!version)
        return PERFDATA_NONE;
    cursor_take(&cursor, MAGIC_BYTES);
    return !version->refusal && cursor_u64(&cursor) == PERFDATA_HEAD_BYTES ? PERFDATA_STREAM
                                                                           : PERFDATA_FILE;
}

static PerfDataReader reader_start(const LoadOptions *options)
{
    PerfDataReader reader = { .profile = profile_new(ORIGIN_PERF_DATA), .options = options };

    reader.capture = capture_new_offline(reader.profile, options->symfs, options->vmlinux);
    capture_map_sources(reader.capture, options->source_maps);
    reader.feed = perf_feed_new(reader.profile, reader.capture);
    reader.meta = (PerfdataMeta){ .profile = reader.profile, .feed = reader.feed };
    perf_feed_skip_functions(reader.feed);
    // Whoever brings the kernel's code wants to see inside it.
    if (options->vmlinux)
        perf_feed_keep_kernel_samples(reader.feed);
    return reader;
}

static void reader_clear(PerfDataReader *reader)
{
    if (reader->bytes_read >= PROGRESS_BYTES)
        progress_status(reader->options->progress, "%s", "");
    perfdata_meta_clear(&reader->meta);
    perf_feed_free(reader->feed);
    capture_free(reader->capture);
    g_clear_pointer(&reader->profile, profile_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PerfDataReader, reader_clear)

// Whether the last `size` bytes took the total past a multiple of `step`.
static bool just_passed(const PerfDataReader *reader, size_t size, size_t step)
{
    return reader->bytes_read % step < size;
}

static bool take_record(PerfDataReader *reader, Cursor bytes, GError **error)
{
    size_t size = cursor_left(&bytes);
    PerfRecord record = perf_record_over(bytes.at, size);

    reader->bytes_read += size;
    if (just_passed(reader, size, PROGRESS_BYTES))
        progress_status(reader->options->progress, "Reading perf's records: %s",
                        units_bytes((double)reader->bytes_read).text);
    if (record.type < PERFDATA_ATTR)
        perf_feed_push(reader->feed, bytes.at, size);
    else if (record.type == PERFDATA_FINISHED_ROUND)
        perf_feed_end_round(reader->feed);
    else if (record.type == PERFDATA_AUXTRACE)
        profile_warn(reader->profile, "The hardware trace in this file was not decoded; "
                                      "`perf inject --itrace` turns one into samples.");
    else
        return perfdata_meta_add_record(&reader->meta, record, error);
    return true;
}

static bool accept_ending(PerfDataReader *reader, StreamStatus status)
{
    reader->is_incomplete |= status == STREAM_CUT || status == STREAM_DAMAGED;
    if (status == STREAM_CUT)
        profile_warn(reader->profile,
                     "The file is truncated; this covers the samples before the cut.");
    if (status == STREAM_DAMAGED)
        profile_warn(reader->profile,
                     "The file is damaged; this covers the samples before the damage.");
    return status != STREAM_FAILED;
}

static bool read_data(PerfDataReader *reader, int fd, uint64_t size, GError **error)
{
    g_autoptr(PerfdataStream) stream = perfdata_stream_new(fd, size);
    StreamStatus status;
    Cursor record;

    while ((status = perfdata_stream_next(stream, &record, error)) == STREAM_RECORD)
        if (!take_record(reader, record, error))
            return false;
    return accept_ending(reader, status);
}

// The merged records are all but in order, so short rounds of our own mend the rest.
static bool read_directory(PerfDataReader *reader, const char *path, GError **error)
{
    g_autoptr(PerfdataDirectory) directory =
        perfdata_directory_open(path, perf_feed_events(reader->feed), error);
    StreamStatus status;
    Cursor record;

    if (!directory)
        return false;
    while ((status = perfdata_directory_next(directory, &record, error)) == STREAM_RECORD) {
        if (!take_record(reader, record, error))
            return false;
        if (just_passed(reader, cursor_left(&record), DIRECTORY_ROUND_BYTES))
            perf_feed_end_round(reader->feed);
    }
    return accept_ending(reader, status);
}

static Profile *reader_finish(PerfDataReader *reader, int fd, GError **error)
{
    if (reader->profile->events->len == 0) {
        error_set(error, ERROR_BAD_INPUT, "it describes no events: it is cut short or damaged");
        return NULL;
    }
    perf_feed_finish(reader->feed);
    perfdata_add_code(reader->profile, reader->capture);
    capture_finish(reader->capture);
    if (!reader->options->symfs && !perf_feed_has_build_ids(reader->feed))
        perfdata_warn_of_newer_code(reader->profile, fd);
    perfdata_meta_finish(&reader->meta);
    reader->profile->run.finished = !reader->is_incomplete;
    return g_steal_pointer(&reader->profile);
}

static bool check_version(int fd, GError **error)
{
    char magic[MAGIC_BYTES];
    ssize_t size = pread(fd, magic, sizeof magic, 0);
    const Version *version = size > 0 ? version_of(magic, (size_t)size) : NULL;

    if (!version)
        return error_set(error, ERROR_BAD_INPUT, "it is not perf.data");
    return !version->refusal || error_set(error, ERROR_BAD_INPUT, "%s", version->refusal);
}

static bool check_header(PerfDataReader *reader, PerfdataHeader header, bool has_directory,
                         GError **error)
{
    if (header.from_directory && !has_directory)
        return error_set(
            error, ERROR_BAD_INPUT,
            "it is one file of a `perf record --threads` directory; name the directory");
    reader->is_incomplete = header.data_size == STREAM_UNKNOWN_SIZE;
    if (reader->is_incomplete)
        profile_warn(reader->profile, "perf did not finish this file, so it may be truncated.");
    if (reader->is_incomplete || header.features_cut)
        profile_warn(reader->profile,
                     "The end of the file is missing, where perf lists build ids, so a binary "
                     "that has changed since may go unnoticed.");
    return true;
}

Profile *perfdata_read_file(int fd, const char *directory, const LoadOptions *options,
                            GError **error)
{
    g_auto(PerfDataReader) reader = reader_start(options);
    PerfdataHeader header;

    if (!check_version(fd, error) || !perfdata_header_read(fd, &reader.meta, &header, error) ||
        !check_header(&reader, header, directory != NULL, error) ||
        !read_data(&reader, fd, header.data_size, error) ||
        (directory && !read_directory(&reader, directory, error)))
        return NULL;
    return reader_finish(&reader, fd, error);
}

Profile *perfdata_read_stream(int fd, const LoadOptions *options, GError **error)
{
    g_auto(PerfDataReader) reader = reader_start(options);

    return read_data(&reader, fd, STREAM_UNKNOWN_SIZE, error) ? reader_finish(&reader, fd, error)
                                                              : NULL;
}
