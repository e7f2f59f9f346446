// The packed form is one zstd frame. Inside, after the counts of steps and accesses, come three
// columns, each preceded by its size. All numbers are LEB128, and differences are zigzagged.
//
//   steps       site - previous site - 1; then access_count * 4 + flags
//   kinds       size * 8 + flags, for each access
//   addresses   the difference from the last address in the same slot (see slot_of)
//
// Loops make the first two columns repeat, and strides the third.
#include "profile/trace.h"

#include "base/cursor.h"
#include "base/error.h"

#include <zstd.h>

enum { COLUMN_STEPS, COLUMN_KINDS, COLUMN_ADDRESSES, COLUMN_COUNT };
enum { SLOT_COUNT = 4096, VARINT_MAX_BYTES = 10, COMPRESSION_LEVEL = 3 };

#define MAX_UNPACKED_BYTES (8 * (size_t)TRACE_MAX_STEPS + 16 * (size_t)TRACE_MAX_ACCESSES)

typedef struct {
    uint8_t *start, *at;
} TraceColumn;

Trace *trace_new(void)
{
    Trace *trace = g_new(Trace, 1);

    trace->steps = g_array_new(false, false, sizeof(Step));
    trace->accesses = g_array_new(false, false, sizeof(Access));
    return trace;
}

void trace_free(Trace *trace)
{
    g_array_unref(trace->steps);
    g_array_unref(trace->accesses);
    g_free(trace);
}

static size_t slot_of(SiteId site, unsigned nth_access)
{
    return (site * 2 + MIN(nth_access, 1)) % SLOT_COUNT;
}

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

static TraceColumn column_new(size_t number_count)
{
    uint8_t *start = g_malloc(number_count * VARINT_MAX_BYTES + 1);

    return (TraceColumn){ start, start };
}

static void put(TraceColumn *column, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *column->at++ = (uint8_t)(number | 0x80);
    *column->at++ = (uint8_t)number;
}

static void append_number(GByteArray *bytes, uint64_t number)
{
    uint8_t buffer[VARINT_MAX_BYTES];
    TraceColumn column = { buffer, buffer };

    put(&column, number);
    g_byte_array_append(bytes, buffer, (guint)(column.at - buffer));
}

static void fill_columns(const Trace *trace, TraceColumn columns[COLUMN_COUNT])
{
    const Access *access = (const Access *)trace->accesses->data;
    uint64_t last_addr[SLOT_COUNT] = { 0 }, next_site = 0;

    for (guint i = 0; i < trace->steps->len; i++) {
        Step step = g_array_index(trace->steps, Step, i);

        put(&columns[COLUMN_STEPS], zigzag(step.site - next_site));
        put(&columns[COLUMN_STEPS], (uint64_t)step.access_count << 2 | step.flags);
        next_site = (uint64_t)step.site + 1;
        for (unsigned n = 0; n < step.access_count; n++, access++) {
            uint64_t *last = &last_addr[slot_of(step.site, n)];

            put(&columns[COLUMN_KINDS], (uint64_t)access->size << 3 | access->flags);
            put(&columns[COLUMN_ADDRESSES], zigzag(access->runtime_addr - *last));
            *last = access->runtime_addr;
        }
    }
}

GBytes *trace_pack(const Trace *trace)
{
    TraceColumn columns[] = { column_new(2 * (size_t)trace->steps->len),
                              column_new(trace->accesses->len), column_new(trace->accesses->len) };
    g_autoptr(GByteArray) plain = g_byte_array_new();

    fill_columns(trace, columns);
    append_number(plain, trace->steps->len);
    append_number(plain, trace->accesses->len);
    for (TraceColumn *column = columns; column < columns + COLUMN_COUNT; column++) {
        append_number(plain, (uint64_t)(column->at - column->start));
        g_byte_array_append(plain, column->start, (guint)(column->at - column->start));
        g_free(column->start);
    }

    size_t size = ZSTD_compressBound(plain->len);
    void *packed = g_malloc(size);
    size = ZSTD_compress(packed, size, plain->data, plain->len, COMPRESSION_LEVEL);
    g_assert(!ZSTD_isError(size));
    return g_bytes_new_take(g_realloc(packed, size), size);
}

// The columns come by value, so that the stores below cannot be taken to change them.
static bool read_columns(Cursor steps, Cursor kinds, Cursor addresses, uint32_t site_count,
                         Trace *trace)
{
    uint64_t last_addr[SLOT_COUNT] = { 0 }, next_site = 0;
    Step *step = (Step *)trace->steps->data;
    Access *access = (Access *)trace->accesses->data;
    size_t accesses_left = trace->accesses->len;

    for (guint steps_left = trace->steps->len; steps_left; steps_left--) {
        uint64_t site = next_site + unzigzag(cursor_varint(&steps));
        uint64_t shape = cursor_varint(&steps), count = shape >> 2;

        if (site >= site_count || count > UINT8_MAX || count > accesses_left)
            return false;
        *step++ = (Step){ (SiteId)site, (uint8_t)count, shape & 3 };
        next_site = site + 1;
        accesses_left -= count;
        for (unsigned n = 0; n < count; n++) {
            uint64_t *last = &last_addr[slot_of((SiteId)site, n)];
            uint64_t kind = cursor_varint(&kinds);

            *last += unzigzag(cursor_varint(&addresses));
            *access++ = (Access){ *last, (uint32_t)(kind >> 3), kind & 7 };
        }
    }
    return !accesses_left && !steps.overrun && !kinds.overrun && !addresses.overrun;
}

static bool read_plain(Cursor plain, uint32_t site_count, Trace *trace)
{
    uint64_t step_count = cursor_varint(&plain), access_count = cursor_varint(&plain);
    Cursor columns[COLUMN_COUNT];

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        columns[i] = cursor_slice(&plain, cursor_varint(&plain));
    if (plain.overrun || step_count > MIN(TRACE_MAX_STEPS, cursor_left(&columns[COLUMN_STEPS])) ||
        access_count > MIN(TRACE_MAX_ACCESSES, cursor_left(&columns[COLUMN_KINDS])))
        return false;
    g_array_set_size(trace->steps, (guint)step_count);
    g_array_set_size(trace->accesses, (guint)access_count);
    return read_columns(columns[COLUMN_STEPS], columns[COLUMN_KINDS], columns[COLUMN_ADDRESSES],
                        site_count, trace);
}

Trace *trace_unpack(GBytes *packed, uint32_t site_count, GError **error)
{
    size_t packed_size;
    const void *data = g_bytes_get_data(packed, &packed_size);
    unsigned long long size = ZSTD_getFrameContentSize(data, packed_size);
    g_autofree void *plain = size <= MAX_UNPACKED_BYTES ? g_malloc(size) : NULL;
    g_autoptr(Trace) trace = trace_new();

    if (!plain || ZSTD_decompress(plain, size, data, packed_size) != size ||
        !read_plain(cursor_over(plain, size), site_count, trace)) {
        error_set(error, ERROR_BAD_INPUT, "the trace is damaged");
        return NULL;
    }
    return g_steal_pointer(&trace);
}
