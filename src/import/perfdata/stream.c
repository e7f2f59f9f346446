#include "import/perfdata/stream.h"

#include "base/error.h"
#include "base/units.h"
#include "import/common/input.h"

#include <zstd.h>

#define BUFFER_BYTES (128u << 10) // twice the largest record

typedef struct {
    size_t start, end; // of the bytes not yet taken
    uint8_t bytes[BUFFER_BYTES];
} Buffer;

struct PerfdataStream {
    int fd;
    uint64_t unread;        // or STREAM_UNKNOWN_SIZE
    uint64_t payload_bytes; // that follow the last record, outside its size
    Buffer raw;

    // All compressed records form one zstd stream, and the records inside may straddle them.
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed; // points into `raw`
    bool unpacking;
    size_t unpacked_bytes; // from `packed` so far
    Buffer unpacked;
};

PerfdataStream *perfdata_stream_new(int fd, uint64_t size)
{
    PerfdataStream *stream = g_new0(PerfdataStream, 1);

    stream->fd = fd;
    stream->unread = size;
    return stream;
}

void perfdata_stream_free(PerfdataStream *stream)
{
    ZSTD_freeDStream(stream->zstd);
    g_free(stream);
}

static size_t buffer_held(const Buffer *buffer)
{
    return buffer->end - buffer->start;
}

static void buffer_make_room(Buffer *buffer)
{
    memmove(buffer->bytes, buffer->bytes + buffer->start, buffer_held(buffer));
    buffer->end -= buffer->start;
    buffer->start = 0;
}

// STREAM_CUT if the buffer does not yet hold a whole record.
static StreamStatus buffer_take_record(Buffer *buffer, Cursor *record)
{
    const uint8_t *start = buffer->bytes + buffer->start;
    struct perf_event_header header;

    if (buffer_held(buffer) < sizeof header)
        return STREAM_CUT;
    memcpy(&header, start, sizeof header);
    if (header.size < sizeof header)
        return STREAM_DAMAGED;
    if (header.size > buffer_held(buffer))
        return STREAM_CUT;
    *record = (Cursor){ .at = start, .end = start + header.size };
    buffer->start += header.size;
    return STREAM_RECORD;
}

static StreamStatus status_at_end(const PerfdataStream *stream)
{
    bool all_read = stream->unread == 0 || stream->unread == STREAM_UNKNOWN_SIZE;

    return all_read && !stream->payload_bytes && !buffer_held(&stream->raw) &&
                   !buffer_held(&stream->unpacked)
               ? STREAM_END
               : STREAM_CUT;
}

// STREAM_RECORD if there are more bytes.
static StreamStatus read_more(PerfdataStream *stream, GError **error)
{
    Buffer *raw = &stream->raw;

    buffer_make_room(raw);

    size_t wanted = MIN(BUFFER_BYTES - raw->end, stream->unread);
    ssize_t count = input_read(stream->fd, raw->bytes + raw->end, wanted, error);
    if (count <= 0)
        return count < 0 ? STREAM_FAILED : status_at_end(stream);
    raw->end += (size_t)count;
    if (stream->unread != STREAM_UNKNOWN_SIZE)
        stream->unread -= (size_t)count;
    return STREAM_RECORD;
}

static StreamStatus next_raw(PerfdataStream *stream, Cursor *record, GError **error)
{
    for (;;) {
        size_t skipped = MIN(stream->payload_bytes, buffer_held(&stream->raw));

        stream->raw.start += skipped;
        stream->payload_bytes -= skipped;

        StreamStatus status = buffer_take_record(&stream->raw, record);
        if (status != STREAM_CUT || (status = read_more(stream, error)) != STREAM_RECORD)
            return status;
    }
}

// STREAM_RECORD unless something is wrong.
static StreamStatus unpack_more(PerfdataStream *stream, GError **error)
{
    Buffer *unpacked = &stream->unpacked;

    buffer_make_room(unpacked);

    ZSTD_outBuffer out = { unpacked->bytes + unpacked->end, BUFFER_BYTES - unpacked->end, 0 };
    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed)))
        return STREAM_DAMAGED;
    unpacked->end += out.pos;
    stream->unpacking = stream->packed.pos < stream->packed.size || out.pos == out.size;
    stream->unpacked_bytes += out.pos;
    if (stream->unpacked_bytes <= PERFDATA_MAX_UNPACKED_BYTES)
        return STREAM_RECORD;
    error_set(error, ERROR_BAD_INPUT, "a compressed record unpacks to more than the limit of %s",
              units_bytes(PERFDATA_MAX_UNPACKED_BYTES).text);
    return STREAM_FAILED;
}

// STREAM_END when the current compressed record holds no further whole record.
static StreamStatus next_unpacked(PerfdataStream *stream, Cursor *record, GError **error)
{
    StreamStatus status;

    while ((status = buffer_take_record(&stream->unpacked, record)) == STREAM_CUT) {
        if (!stream->unpacking)
            return STREAM_END;
        if ((status = unpack_more(stream, error)) != STREAM_RECORD)
            break;
    }
    return status;
}

static bool start_unpacking(PerfdataStream *stream, PerfRecord record)
{
    Cursor packed = record.body;

    // The newer type gives its length, because it is padded.
    if (record.type == PERFDATA_COMPRESSED2)
        packed = cursor_slice(&record.body, cursor_u64(&record.body));
    if (!stream->zstd)
        stream->zstd = ZSTD_createDStream();
    stream->packed = (ZSTD_inBuffer){ packed.at, cursor_left(&packed), 0 };
    stream->unpacking = cursor_left(&packed) > 0;
    stream->unpacked_bytes = 0;
    return stream->zstd && !record.body.overrun;
}

static uint64_t payload_after(PerfRecord record)
{
    if (record.type == PERFDATA_TRACING_DATA)
        return cursor_u32(&record.body);
    return record.type == PERFDATA_AUXTRACE ? cursor_u64(&record.body) : 0;
}

StreamStatus perfdata_stream_next(PerfdataStream *stream, Cursor *record, GError **error)
{
    for (;;) {
        StreamStatus status = stream->zstd ? next_unpacked(stream, record, error) : STREAM_END;

        if (status != STREAM_END || (status = next_raw(stream, record, error)) != STREAM_RECORD)
            return status;

        PerfRecord outer = perf_record_over(record->at, cursor_left(record));
        if (outer.type != PERFDATA_COMPRESSED && outer.type != PERFDATA_COMPRESSED2) {
            stream->payload_bytes = payload_after(outer);
            return STREAM_RECORD;
        }
        if (!start_unpacking(stream, outer))
            return STREAM_DAMAGED;
    }
}
